/* The tables of keys and options, against each other and against the man page. */
#include "unit/unit.h"

#include "base/file.h"
#include "cli/options.h"
#include "ui/keys.h"

/* The tags of the page's paragraphs, without roff's backslashes, quotes and commas. */
static char *read_tags(void)
{
	static char page[1 << 16];
	const char *directory = getenv("srcdir");
	char *tags = xstrdup(" ");

	assert_true(file_read(page, sizeof(page), "%s/doc/symtop.1", directory ? directory : ".") >
		    0);
	for (const char *at = page; (at = strstr(at, "\n.TP\n"));) {
		at += strlen("\n.TP\n");
		REPLACE(tags, xasprintf("%s%.*s ", tags, (int)strcspn(at, "\n"), at));
	}

	char *to = tags;

	for (const char *from = tags; *from; from++)
		if (*from != '\\')
			*to++ = *(strchr("\",", *from) ? " " : from);
	*to = '\0';
	return tags;
}

static PRINTF_LIKE(2, 3) void expect_word(const char *tags, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *word = xvasprintf(format, arguments);
	va_end(arguments);
	if (!strstr(tags, word))
		fail_msg("the man page has no paragraph for '%s'", word);
}

TEST(every_option_is_in_the_man_page)
{
	AUTO_FREE char *tags = read_tags();

	for (size_t i = 0; option_spec_at(i); i++) {
		const struct option_spec *spec = option_spec_at(i);

		expect_word(tags, " --%s ", spec->name);
		if (spec->letter)
			expect_word(tags, " -%c ", spec->letter);
	}
}

TEST(every_key_is_in_the_man_page)
{
	AUTO_FREE char *tags = read_tags();

	for (const struct key *key = keys; key->request; key++) {
		AUTO_FREE char *label = key->label ? xstrdup(key->label) : NULL;

		for (char *rest = label, *word; (word = strsep(&rest, " "));)
			expect_word(tags, " %s ", word);
	}
}

TEST(no_key_has_two_meanings_in_one_view)
{
	for (const struct key *key = keys; key->request; key++)
		for (unsigned context = 1; context < IN_ALL; context <<= 1)
			for (size_t i = 0; i < ARRAY_SIZE(key->codes) && key->contexts & context;
			     i++)
				if (key->codes[i])
					assert_int_equal(key_request(key->codes[i], context),
							 key->request);
}

RUN_TESTS(cmocka_unit_test(every_option_is_in_the_man_page),
	  cmocka_unit_test(every_key_is_in_the_man_page),
	  cmocka_unit_test(no_key_has_two_meanings_in_one_view))
