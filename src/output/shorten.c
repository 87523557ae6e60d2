#include "output/shorten.h"

#include "base/text.h"

#define DEEPEST 4
#define ELLIPSIS "…"

/* The length of an operator's name at `at`, whose brackets do not nest; otherwise 0. */
static size_t operator_length(const char *at)
{
	size_t length = strlen("operator");

	if (text_starts_with(at, "->"))
		return 2;
	if (text_starts_with(at, "(anonymous namespace)"))
		return strlen("(anonymous namespace)");
	if (!text_starts_with(at, "operator"))
		return 0;
	return length + (text_starts_with(at + length, "()") ? 2 : strspn(at + length, "<>=-"));
}

/* Empties the brackets that lie within `kept` others. */
static char *collapse(const char *name, int kept)
{
	VEC(char) text = { 0 };
	int depth = 0;

	for (const char *at = name; *at;) {
		size_t whole = operator_length(at),
		       length = whole ? whole : MAX(strcspn(at, "<>()-o"), 1);
		/* Rust's <T as Trait>::method has brackets that hold no arguments. */
		bool opens = !whole && (*at == '(' ||
					(*at == '<' && (depth || (at > name && at[-1] != ' '))));

		if (!whole && depth && (*at == '>' || *at == ')'))
			depth--;
		if (depth <= kept)
			vec_append(&text, at, length);
		if (opens && depth++ == kept && at[1] != '>' && at[1] != ')')
			vec_append(&text, ELLIPSIS, strlen(ELLIPSIS));
		at += length;
	}
	vec_push(&text, '\0');
	return text.items;
}

char *name_shorten(const char *name, int width, bool scopes)
{
	char *text = xstrdup(name);

	for (int kept = DEEPEST; kept >= 0 && text_width(text) > width; kept--)
		REPLACE(text, collapse(name, kept));

	/* A mark such as "[.] " stays in front. */
	int mark = *text == '[' ? (int)strcspn(text, " ") + 1 : 0;
	const char *rest = text, *scope;

	while (scopes && mark + 1 + text_width(rest) > width && text_width(text) > width &&
	       (scope = strstr(rest + 1, "::")) && strstr(scope + 2, "::"))
		rest = scope;
	if (rest > text)
		REPLACE(text, xasprintf("%.*s" ELLIPSIS "%s", mark, text, rest + 2));
	return text;
}

char *name_unqualified(const char *name)
{
	AUTO_FREE char *text = collapse(name, 0);
	const char *last = text;

	for (const char *scope; (scope = strstr(last, "::"));)
		last = scope + 2;
	return xstrdup(last);
}
