#include "output/line.h"

#include "base/text.h"

#define HOT_SHARE 5.0
#define WARM_SHARE 0.5

void line_deinit(struct line *line)
{
	vec_deinit(&line->text);
	vec_deinit(&line->parts);
}

void line_clear(struct line *line)
{
	line->text.count = line->parts.count = 0;
}

static char *extend(struct line *line, enum role role, size_t length)
{
	vec_reserve(&line->text, length + 1);
	line->text.count += length;
	line->text.items[line->text.count] = '\0';
	if (line->parts.count && vec_last(&line->parts).role == role)
		vec_last(&line->parts).end = line->text.count;
	else
		vec_push(&line->parts, { role, line->text.count });
	return line->text.items + line->text.count - length;
}

void line_put(struct line *line, enum role role, const char *text)
{
	size_t length = strlen(text);

	memcpy(extend(line, role, length), text, length);
}

void line_add(struct line *line, enum role role, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	line_put(line, role, text);
}

static void pad(struct line *line, enum role role, int columns)
{
	if (columns > 0)
		memset(extend(line, role, (size_t)columns), ' ', (size_t)columns);
}

/* The length of the longest start of the text that leaves a column of `room` for an ellipsis. */
static size_t length_to_fit(const char *text, int room, int *used)
{
	const char *end = text;

	*used = 0;
	for (const char *next = text; *next; end = next) {
		int more = text_char_width(text_next(&next));

		if (*used + more >= room)
			break;
		*used += more;
	}
	return (size_t)(end - text);
}

static void put_ellipsis(struct line *line, enum role role, int room)
{
	line_put(line, role, room > 0 ? "…" : "");
	pad(line, role, room - 1);
}

void line_put_cell(struct line *line, enum role role, const char *text, int width)
{
	int room = abs(width), used = text_width(text);

	if (used <= room) {
		pad(line, role, width < 0 ? room - used : 0);
		line_put(line, role, text);
		pad(line, role, width > 0 ? room - used : 0);
		return;
	}

	size_t length = length_to_fit(text, room, &used);

	memcpy(extend(line, role, length), text, length);
	put_ellipsis(line, role, room - used);
}

/* Appends a range of another line's bytes, with their roles. */
static void append_range(struct line *line, const struct line *other, size_t start, size_t end)
{
	vec_foreach(part, &other->parts) {
		size_t stop = MIN(part->end, end);

		if (stop > start)
			memcpy(extend(line, part->role, stop - start), other->text.items + start,
			       stop - start);
		start = MAX(start, stop);
	}
}

void line_append(struct line *line, const struct line *other)
{
	append_range(line, other, 0, other->text.count);
}

void line_fit(struct line *line, int width)
{
	int used = text_width(line_text(line));

	if (used <= width) {
		pad(line, ROLE_PLAIN, width - used);
		return;
	}

	AUTO_LINE struct line whole = TAKE_OR(*line, (struct line){ 0 });

	append_range(line, &whole, 0, length_to_fit(line_text(&whole), width, &used));
	put_ellipsis(line, ROLE_PLAIN, width - used);
}

void line_mark(struct line *line, const char *text)
{
	const char *found = strcasestr(line_text(line), text);

	if (!found)
		return;

	size_t start = (size_t)(found - line_text(line)), length = strlen(text);
	AUTO_LINE struct line whole = TAKE_OR(*line, (struct line){ 0 });

	append_range(line, &whole, 0, start);
	memcpy(extend(line, ROLE_MATCH, length), found, length);
	append_range(line, &whole, start + length, whole.text.count);
}

void line_put_share(struct line *line, double share)
{
	char text[32];

	snprintf(text, sizeof(text), "%6.*f%%", share < 0.095 ? 2 : 1, share);
	line_put(line,
		 share >= HOT_SHARE    ? ROLE_HOT
		 : share >= WARM_SHARE ? ROLE_WARM
				       : ROLE_PLAIN,
		 text);
}

const char *line_text(const struct line *line)
{
	return line->text.count ? line->text.items : "";
}

void line_print(const struct line *line, FILE *out)
{
	const char *text = line_text(line), *at = text;
	size_t length = line->text.count;

	while (length && text[length - 1] == ' ')
		length--;
	vec_foreach(part, &line->parts) {
		const char *end = text + MIN(part->end, length);

		while (part->role == ROLE_ARROW && at < end)
			fputc(glyph_in_ascii(text_next(&at)), out);
		fwrite(at, 1, (size_t)(end - at), out);
		at = end;
	}
	fputc('\n', out);
}

char glyph_in_ascii(wchar_t glyph)
{
	static const wchar_t fancy[] = L"█▉▊▋▌▍▎▏·›×…│─┌└├┼►◄↑↓←→▼▲⋮▁▂▃▄▅▆▇–";
	static const char plain[] = "|||||   ->x~|-,`+-><^v<>v^:_.-:=+#-";
	const wchar_t *found = glyph < 0x80 ? NULL : wcschr(fancy, glyph);

	_Static_assert(ARRAY_SIZE(fancy) == ARRAY_SIZE(plain), "one for each");
	if (glyph < 0x80)
		return (char)glyph;
	return *(found ? &plain[found - fancy] : "?");
}
