#include "profile/table.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "base/hash.h"

#define SMALLEST 128
#define CLAIMS_AHEAD 6

struct counted {
	alignas(64) struct table_key key; /* a cache line each, so adders do not collide */
	atomic_uint_least64_t samples, period;
};

/*
 * Entries lie in the order of their coming, so new ones are written, and all are drained, along
 * memory. A slot is 0, or else has an entry's number from 1, and above that a part of its hash.
 */
struct table_level {
	size_t size;		 /* of entries; a power of two */
	_Atomic uint32_t *slots; /* twice as many */
	void *allocation;
	_Atomic(struct table_level *) next;
	alignas(64) atomic_size_t claimed; /* may pass the size */
	struct counted entries[];
};

/* Large ones are zeroed only as they are touched, so collectors that race to make one lose little.
 */
static struct table_level *level_create(size_t size)
{
	char *allocation = xcalloc(size + 3, sizeof(struct counted));
	struct table_level *level =
		(void *)(allocation + -(uintptr_t)allocation % alignof(struct counted));

	level->size = size;
	level->slots = xcalloc(size * 2, sizeof(*level->slots));
	level->allocation = allocation;
	return level;
}

static void level_destroy(struct table_level *level)
{
	free(level->slots);
	free(level->allocation);
}

static size_t level_count(const struct table_level *level)
{
	return MIN(level->claimed, level->size);
}

void table_init(struct table *table)
{
	table->first = level_create(SMALLEST);
}

void table_deinit(struct table *table)
{
	while (table->first)
		level_destroy(TAKE_OR(table->first, table->first->next));
}

/* Returns false if the level is full. */
static bool claim(struct table_level *level, _Atomic uint32_t *slot, uint32_t tag,
		  const struct table_entry *entry)
{
	size_t index = level->claimed < level->size ? level->claimed++ : level->size;

	if (index >= level->size)
		return false;
	prefetch(&level->entries[MIN(index + CLAIMS_AHEAD, level->size)]);
	level->entries[index].key = entry->key;
	atomic_init(&level->entries[index].samples, entry->samples);
	atomic_init(&level->entries[index].period, entry->period);
	/* If another thread was quicker, no slot leads to this entry; it is drained all the same.
	 */
	atomic_compare_exchange_strong(slot, &(uint32_t){ 0 }, tag | (uint32_t)(index + 1));
	return true;
}

static bool level_add(struct table_level *level, const struct table_entry *entry, uint64_t hash)
{
	uint32_t mask = (uint32_t)(level->size * 2 - 1), tag = (uint32_t)(hash >> 32) & ~mask;

	for (size_t at = hash & mask;; at = (at + 1) & mask) {
		uint32_t seen = atomic_load_explicit(&level->slots[at], memory_order_acquire);

		if (!seen)
			return claim(level, &level->slots[at], tag, entry);
		struct counted *counted = &level->entries[(seen & mask) - 1];

		if ((seen & ~mask) != tag ||
		    memcmp(&counted->key, &entry->key, sizeof(entry->key)) != 0)
			continue;
		atomic_fetch_add_explicit(&counted->samples, entry->samples, memory_order_relaxed);
		atomic_fetch_add_explicit(&counted->period, entry->period, memory_order_relaxed);
		return true;
	}
}

static struct table_level *next_level(struct table_level *level)
{
	struct table_level *next = atomic_load_explicit(&level->next, memory_order_acquire);

	if (next)
		return next;
	struct table_level *made = level_create(level->size * 4);

	if (atomic_compare_exchange_strong(&level->next, &next, made))
		return made;
	level_destroy(made);
	return next;
}

static uint64_t hash_of(const struct table_key *key)
{
	uint64_t place = key->offset + ((uintptr_t)key->walked << 16) +
			 (uintptr_t)key->object * 0x9e3779b97f4a7c15;
	uint64_t context = (uintptr_t)key->task + ((uint64_t)key->cpu << 48) + key->slot;

	return hash_mix(place, context * 0xd6e8feb86659fd93);
}

void table_expect(const struct table *table, const struct table_key *key)
{
	prefetch((const void *)&table->first->slots[hash_of(key) & (table->first->size * 2 - 1)]);
}

void table_add(struct table *table, const struct table_entry *entry)
{
	uint64_t hash = hash_of(&entry->key);

	for (struct table_level *level = table->first; !level_add(level, entry, hash);)
		level = next_level(level);
}

static void add_again(const struct table_entry *entry, void *table)
{
	table_add(table, entry);
}

size_t table_count(const struct table *table)
{
	size_t count = 0;

	for (const struct table_level *level = table->first; level; level = level->next)
		count += level_count(level);
	return count;
}

static size_t size_for(size_t count)
{
	size_t size = SMALLEST;

	while (size < count + count / 4)
		size *= 2;
	return size;
}

void table_gather(struct table *table)
{
	if (!table->first->next)
		return;
	struct table spilled = *table;

	table->first = level_create(size_for(table_count(table)) * 2);
	table_drain(&spilled, add_again, table);
	table_deinit(&spilled);
}

void table_drain(struct table *table, void (*visit)(const struct table_entry *entry, void *context),
		 void *context)
{
	struct table_level *first = table->first;
	bool spilled = first->next;
	size_t fitting = size_for(table_count(table));

	for (const struct table_level *level = first; level; level = level->next)
		for (const struct counted *at = level->entries, *end = at + level_count(level);
		     at < end; at++)
			visit(&(struct table_entry){ at->key, at->samples, at->period }, context);
	if (spilled || first->size > fitting * 4) {
		table_deinit(table);
		table->first = level_create(fitting);
	} else {
		first->claimed = 0;
		memset((void *)first->slots, 0, first->size * 2 * sizeof(*first->slots));
	}
}
