#include "base/hash.h"

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	const char *at = bytes;
	uint64_t word = 0;

	for (size_t i = 0; i < size / sizeof(word); i++, at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = hash_mix(hash, word);
	}
	if (size % sizeof(word)) {
		word = 0;
		memcpy(&word, at, size % sizeof(word));
		hash = hash_mix(hash, word);
	}
	return hash_mix(hash, size);
}

uint64_t hash_string(uint64_t hash, const char *text)
{
	return hash_bytes(hash, text, strlen(text));
}

static size_t home_of(const struct hash *hash, uint64_t key)
{
	return hash_mix(0, key) & (hash->capacity - 1);
}

/* The key's slot, or the empty one where it would go. */
static struct hash_slot *probe(const struct hash *hash, uint64_t key)
{
	size_t at = home_of(hash, key);

	while (hash->slots[at].value && hash->slots[at].key != key)
		at = (at + 1) & (hash->capacity - 1);
	return &hash->slots[at];
}

static void resize(struct hash *hash, size_t capacity)
{
	struct hash old = *hash;

	/* A fresh page that is read before it is written costs two faults. */
	hash->slots = memset(xreallocarray(NULL, capacity, sizeof(*hash->slots)), 0,
			     capacity * sizeof(*hash->slots));
	hash->capacity = capacity;
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].value)
			*probe(hash, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void hash_reserve(struct hash *hash, size_t count)
{
	size_t capacity = MAX(hash->capacity, 8);

	while (count * 4 >= capacity * 3)
		capacity *= 2;
	if (capacity > hash->capacity)
		resize(hash, capacity);
}

void hash_prefetch(const struct hash *hash, uint64_t key)
{
	if (hash->count)
		prefetch(&hash->slots[home_of(hash, key)]);
}

void *hash_get(const struct hash *hash, uint64_t key)
{
	return hash->count ? probe(hash, key)->value : NULL;
}

void hash_set(struct hash *hash, uint64_t key, void *value)
{
	if (hash->count * 4 >= hash->capacity * 3)
		resize(hash, MAX(hash->capacity * 2, 8));

	struct hash_slot *slot = probe(hash, key);

	hash->count += !slot->value;
	*slot = (struct hash_slot){ key, value };
}

bool hash_add(struct hash *hash, uint64_t key)
{
	size_t before = hash->count;

	hash_set_index(hash, key, 0);
	return hash->count > before;
}

void hash_remove(struct hash *hash, uint64_t key, const void *value)
{
	if (!value || hash_get(hash, key) != value)
		return;

	size_t mask = hash->capacity - 1;
	size_t hole = (size_t)(probe(hash, key) - hash->slots);

	/* Pull back each later slot of the run whose probe sequence passes through the hole. */
	for (size_t at = (hole + 1) & mask; hash->slots[at].value; at = (at + 1) & mask) {
		if (((at - home_of(hash, hash->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			hash->slots[hole] = hash->slots[at];
			hole = at;
		}
	}
	hash->slots[hole].value = NULL;
	if (--hash->count * 8 < hash->capacity && hash->capacity > 64)
		resize(hash, hash->capacity / 2);
}

void *hash_next(const struct hash *hash, size_t *position)
{
	while (*position < hash->capacity) {
		void *value = hash->slots[(*position)++].value;

		if (value)
			return value;
	}
	return NULL;
}

void hash_clear(struct hash *hash)
{
	if (TAKE_OR(hash->count, 0) * 8 <= hash->capacity)
		hash_deinit(hash);
	else
		memset(hash->slots, 0, hash->capacity * sizeof(*hash->slots));
}

void hash_deinit(struct hash *hash)
{
	free(hash->slots);
	*hash = (struct hash){ 0 };
}
