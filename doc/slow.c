/* The program of tutorial.md. It counts the different words in a made-up text, too slowly. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORDS 3000000
#define BUCKETS 65536

struct word {
	struct word *next;
	char text[12];
};

static struct word *buckets[BUCKETS];

static unsigned hash_word(const char *text)
{
	unsigned hash = 0;

	for (; *text; text++)
		hash = hash + (unsigned char)*text;
	return hash % BUCKETS;
}

__attribute__((noinline)) static int is_new(const char *text)
{
	struct word **bucket = &buckets[hash_word(text)];

	for (const struct word *word = *bucket; word; word = word->next)
		if (strcmp(word->text, text) == 0)
			return 0;

	struct word *word = malloc(sizeof(*word));

	if (!word)
		abort();
	word->next = *bucket;
	memcpy(word->text, text, strlen(text) + 1);
	*bucket = word;
	return 1;
}

int main(void)
{
	unsigned state = 1;
	int different = 0;

	for (int i = 0; i < WORDS; i++) {
		char text[12];

		state = state * 1664525 + 1013904223;
		snprintf(text, sizeof(text), "w%u", (state >> 8) % 20000);
		different += is_new(text);
	}
	printf("%d different words\n", different);
	return 0;
}
