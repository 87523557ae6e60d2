/* Suggestions for a mistyped word. */
#include <ctype.h>

#include "base/text.h"

#define MOST_SUGGESTIONS 3
#define LONGEST 200

/* Letter case, and which mark stands between the words, are no difference. */
static int fold(char letter)
{
	return strchr("-_.:", letter) ? '-' : tolower((unsigned char)letter);
}

/* How many letters must be added, dropped, changed or swapped. */
static size_t distance(const char *a, const char *b)
{
	size_t rows[3][LONGEST + 1], width = strnlen(b, LONGEST), i = 0;

	for (size_t j = 0; j <= width; j++)
		rows[0][j] = j;
	for (; a[i]; i++) {
		size_t *row = rows[(i + 1) % 3];
		const size_t *above = rows[i % 3];

		row[0] = i + 1;
		for (size_t j = 0; j < width; j++) {
			size_t cost = MIN(MIN(above[j + 1], row[j]) + 1,
					  above[j] + (fold(a[i]) != fold(b[j])));

			if (i && j && fold(a[i]) == fold(b[j - 1]) && fold(a[i - 1]) == fold(b[j]))
				cost = MIN(cost, rows[(i + 2) % 3][j - 1] + 1);
			row[j + 1] = cost;
		}
	}
	return rows[i % 3][width];
}

char *text_nearest(const char *word, const string_vec *names)
{
	size_t length = strlen(word), best = 1 + length / 4, count = 0;
	const char *found[MOST_SUGGESTIONS];

	vec_foreach(name, names) {
		size_t far = distance(word, *name);

		/* A part of a name is as good as a bad typo. */
		if (length > 3 && strcasestr(*name, word))
			far = MIN(far, 1 + length / 4);
		if (far < best)
			count = 0;
		best = MIN(best, far);
		if (far == best && count < MOST_SUGGESTIONS &&
		    (!count || strcmp(found[count - 1], *name) != 0))
			found[count++] = *name;
	}

	char *text = NULL;

	for (size_t i = 0; i < count; i++)
		text_join(&text, i + 1 < count ? ", " : " or ", found[i]);
	return text;
}
