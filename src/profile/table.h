/*
 * The table that collectors count samples in. Any number of threads may add at once, and none
 * ever waits for another: a slot is claimed by compare-and-swap and counts are added atomically.
 *
 * Threads that bring a new key at once each make an entry for it. Whoever drains the table sums
 * them like any two entries. A full table spills into a larger one; nothing is dropped.
 */
#pragma once

#include "base/alloc.h"

struct table_key {
	struct object *object;
	uint64_t offset;
	struct task *task;
	const struct walked *walked; /* its stack and its data, or NULL */
	uint32_t cpu;
	uint32_t slot; /* which slice it is for; on a live machine, its event */
};

struct table_entry {
	struct table_key key;
	uint64_t samples, period;
};

struct table {
	struct table_level *first;
};

void table_init(struct table *table);
void table_deinit(struct table *table);

/* Fetches the key's slot into the CPU's cache, for an addition that will come soon. */
void table_expect(const struct table *table, const struct table_key *key);
void table_add(struct table *table, const struct table_entry *entry);

/* How many entries it has. No thread may be adding. */
size_t table_count(const struct table *table);
/* Gathers what has spilled, so that adding is quick again. No thread may be adding. */
void table_gather(struct table *table);

/* Visits every entry and leaves the table empty. Every adder must have been waited for. */
void table_drain(struct table *table, void (*visit)(const struct table_entry *entry, void *context),
		 void *context);
