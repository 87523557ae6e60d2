/*
 * A map from 64-bit keys to non-NULL pointers. All zeros is an empty one. Any number of threads
 * may read it while none writes.
 */
#pragma once

#include "base/alloc.h"

struct hash_slot {
	uint64_t key;
	void *value;
};

struct hash {
	struct hash_slot *slots;
	size_t count, capacity;
};

/* Folds a word into a running hash, so that every bit of both reaches every bit of the result. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
	/* Without the first product, pairs of small numbers or near pointers would collide. */
	hash = (hash * 0xc2b2ae3d27d4eb4f ^ word) * 0x9e3779b97f4a7c15;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
	return hash ^ hash >> 32;
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t hash_string(uint64_t hash, const char *text);

void *hash_get(const struct hash *hash, uint64_t key);
void hash_set(struct hash *hash, uint64_t key, void *value);
/* Removes the key only if it leads to `value`. */
void hash_remove(struct hash *hash, uint64_t key, const void *value);
/* Makes room for that many keys at once. */
void hash_reserve(struct hash *hash, size_t count);
/* Starts to fetch the key's slot from memory. */
void hash_prefetch(const struct hash *hash, uint64_t key);
/* Empties it, and keeps room for as many keys as it had. */
void hash_clear(struct hash *hash);
void hash_deinit(struct hash *hash);

/* A hash can also hold array indexes. hash_get_index() gives HASH_NO_INDEX for a missing key. */
#define HASH_NO_INDEX SIZE_MAX

static inline size_t hash_get_index(const struct hash *hash, uint64_t key)
{
	return (uintptr_t)hash_get(hash, key) - 1;
}

static inline void hash_set_index(struct hash *hash, uint64_t key, size_t index)
{
	hash_set(hash, key, (void *)(uintptr_t)(index + 1));
}

/* Adds the key to a hash that is used as a set. Returns whether it is new. */
bool hash_add(struct hash *hash, uint64_t key);

void *hash_next(const struct hash *hash, size_t *position);

/* The hash must not change during the loop, and `break` does not leave it. */
#define hash_foreach(type, item, hash)                                                             \
	for (size_t item##_at = 0; item##_at < (hash)->capacity;)                                  \
		for (type * item; (item = hash_next(hash, &item##_at));)
