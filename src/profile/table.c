#include "profile/table.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "base/hash.h"

#define SMALLEST 256
/* In a level that is half full, one key in billions finds so many slots taken. */
#define LONGEST_PROBE 32

/* Any other tag is the hash of a key that can be read. */
enum {
	TAG_FREE,
	TAG_CLAIMED
};

struct slot {
	alignas(64) atomic_uint_least64_t tag; /* a cache line each, so adders do not collide */
	struct table_key key;
	atomic_uint_least64_t samples, period;
};

struct table_level {
	size_t size; /* a power of two */
	void *allocation;
	_Atomic(struct table_level *) next;
	struct slot slots[];
};

/* Large ones are zeroed only as they are touched, so collectors that race to make one lose little.
 */
static struct table_level *level_create(size_t size)
{
	char *allocation = xcalloc(size + 2, sizeof(struct slot));
	struct table_level *level =
		(void *)(allocation + -(uintptr_t)allocation % alignof(struct slot));

	level->size = size;
	level->allocation = allocation;
	return level;
}

void table_init(struct table *table)
{
	table->first = level_create(SMALLEST);
}

void table_deinit(struct table *table)
{
	while (table->first)
		free(TAKE_OR(table->first, table->first->next)->allocation);
}

static struct slot *find_slot(struct table_level *level, const struct table_key *key, uint64_t tag)
{
	for (size_t probe = 0; probe < LONGEST_PROBE; probe++) {
		struct slot *slot =
			&level->slots[((tag >> 2) + probe * (probe + 1) / 2) & (level->size - 1)];
		uint64_t seen = atomic_load_explicit(&slot->tag, memory_order_acquire);

		if (seen == TAG_FREE &&
		    atomic_compare_exchange_strong(&slot->tag, &seen, TAG_CLAIMED)) {
			slot->key = *key;
			atomic_store_explicit(&slot->tag, tag, memory_order_release);
			return slot;
		}
		if (seen == tag && memcmp(&slot->key, key, sizeof(*key)) == 0)
			return slot;
	}
	return NULL;
}

static struct table_level *next_level(struct table_level *level)
{
	struct table_level *next = atomic_load_explicit(&level->next, memory_order_acquire);

	if (next)
		return next;

	struct table_level *made = level_create(level->size * 4);

	if (atomic_compare_exchange_strong(&level->next, &next, made))
		return made;
	free(made->allocation);
	return next;
}

static uint64_t tag_of(const struct table_key *key)
{
	uint64_t place = key->offset + ((uintptr_t)key->walked << 16) +
			 (uintptr_t)key->object * 0x9e3779b97f4a7c15;
	uint64_t context = (uintptr_t)key->task + ((uint64_t)key->cpu << 48) + key->slot;

	return hash_mix(place, context * 0xd6e8feb86659fd93) | 2;
}

void table_expect(const struct table *table, const struct table_key *key)
{
	uint64_t home = tag_of(key) >> 2;

	prefetch(&table->first->slots[home & (table->first->size - 1)]);
	prefetch(&table->first->slots[(home + 1) & (table->first->size - 1)]);
}

void table_add(struct table *table, const struct table_entry *entry)
{
	const struct table_key *key = &entry->key;
	uint64_t tag = tag_of(key);
	struct slot *slot;

	for (struct table_level *level = table->first; !(slot = find_slot(level, key, tag));)
		level = next_level(level);
	atomic_fetch_add_explicit(&slot->samples, entry->samples, memory_order_relaxed);
	atomic_fetch_add_explicit(&slot->period, entry->period, memory_order_relaxed);
}

static void add_again(const struct table_entry *entry, void *table)
{
	table_add(table, entry);
}

size_t table_size(const struct table *table)
{
	return table->first->size;
}

void table_gather(struct table *table)
{
	if (!table->first->next)
		return;

	struct table spilled = *table;
	const struct table_level *last = table->first;

	while (last->next)
		last = last->next;
	table->first = level_create(last->size);
	table_drain(&spilled, add_again, table);
	table_deinit(&spilled);
}

void table_drain(struct table *table, void (*visit)(const struct table_entry *entry, void *context),
		 void *context)
{
	bool spilled = table->first->next;
	size_t used = 0, size = table->first->size, fitting = SMALLEST;

	for (struct table_level *level = table->first; level; level = level->next) {
		for (struct slot *slot = level->slots; slot < level->slots + level->size; slot++) {
			if (slot->tag == TAG_FREE)
				continue;
			visit(&(struct table_entry){ slot->key, slot->samples, slot->period },
			      context);
			memset(slot, 0, sizeof(*slot));
			used++;
		}
	}
	while (fitting < used * 2)
		fitting *= 2;
	if (spilled || size > fitting * 4) {
		table_deinit(table);
		table->first = level_create(fitting);
	}
}
