#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>

static locale_t utf8_locale;

static void create_locale(void)
{
	utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Switches the calling thread to UTF-8 and returns the locale to go back to. */
static locale_t enter_utf8(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, create_locale);
	return uselocale(utf8_locale);
}

/* The length of the character at `text`, or 0 if it is invalid. */
static size_t decode(const char *text, wchar_t *character)
{
	if ((unsigned char)*text < 0x80) {
		*character = (unsigned char)*text;
		return 1;
	}

	locale_t previous = enter_utf8();
	size_t length = mbrtowc(character, text, strnlen(text, 4), &(mbstate_t){ 0 });

	uselocale(previous);
	return length > 4 || *character > 0x10ffff ? 0 : length;
}

/* Besides C0 and C1: line separators, and the marks that reorder the text around them. */
static bool is_control(wchar_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0x61c || c == 0x200e || c == 0x200f ||
	       (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

char *text_clean(const char *bytes)
{
	char *clean = xmalloc(strlen(bytes) * 4 + 1);
	char *end = clean;

	while (*bytes) {
		wchar_t character;
		size_t length = decode(bytes, &character);

		if (length && !is_control(character)) {
			end = mempcpy(end, bytes, length);
			bytes += length;
		} else {
			end += sprintf(end, "\\x%02x", (unsigned char)*bytes++);
		}
	}
	*end++ = '\0';
	return xreallocarray(clean, (size_t)(end - clean), 1);
}

wchar_t text_next(const char **text)
{
	const unsigned char *at = (const unsigned char *)*text;
	wchar_t character = *at;

	if (!character)
		return 0;
	/* This is on the path of every frame, and the text has been checked already. */
	if (character >= 0xc0)
		character &= 0x7f >> __builtin_clz(~((unsigned)character << 24));
	while ((*++at & 0xc0) == 0x80 && at - (const unsigned char *)*text < 4)
		character = character << 6 | (*at & 0x3f);
	*text = (const char *)at;
	return character < 0x20 || (character >= 0x7f && character < 0xa0) ? L'?' : character;
}

int text_char_width(wchar_t character)
{
	/* Latin letters, and the boxes and blocks that bars and arrows are made of. */
	if (character < 0x300 || (character >= 0x2500 && character < 0x25f0))
		return 1;

	locale_t previous = enter_utf8();
	int width = wcwidth(character);

	uselocale(previous);
	return width < 0 ? 1 : width;
}

int text_width(const char *text)
{
	int width = 0;

	for (wchar_t character; (character = text_next(&text));)
		width += text_char_width(character);
	return width;
}

const char *text_magnitude(char buffer[static 16], double value)
{
	static const char *const units[] = { "", "k", "M", "G", "T", "P", "E" };
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value = MAX(value / 1000, 1);
	if (value < 0.95)
		snprintf(buffer, 16, "%.1g", value);
	else
		snprintf(buffer, 16, "%.3g%s", value, units[unit]);
	return buffer;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

const char *text_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *text_trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
		text[--length] = '\0';
	return text;
}

char *text_hex(const void *bytes, size_t size)
{
	char *text = xcalloc(size * 2 + 1, 1);

	for (size_t i = 0; i < size; i++)
		sprintf(text + i * 2, "%02x", ((const uint8_t *)bytes)[i]);
	return text;
}

void text_join(char **text, const char *between, const char *word)
{
	REPLACE(*text, *text ? xasprintf("%s%s%s", *text, between, word) : xstrdup(word));
}
