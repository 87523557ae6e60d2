/*
 * The path of one sample: find its task, find its mapping, add to the table. It only reads the
 * tasks, takes no lock and makes no system call, so any number of collectors can be on it.
 */
#pragma once

#include "profile/memory.h"
#include "profile/profile.h"

/* What all collectors share. The model thread changes it between rounds. */
struct locator {
	struct profile *profile;
	struct object *unknown; /* for a user address that is in no known mapping */
	struct object *guest;
	uint64_t recheck;			 /* how long what /proc said of a task stays good */
	const struct architecture *architecture; /* NULL if copied stacks cannot be walked */
	bool in_namespace;
	/* Cycles spent idle must be known to turn the others into time, even outside the target. */
	bool counts_idle;
	bool wants_data; /* images have all their mappings */
	struct regions regions;
	bool copies; /* samples are copied for a recording, not counted */

	/* A recording's samples are for many slices at once: one for each event in each `step`. */
	uint64_t origin, step;
	uint32_t events;
};

#define LOCATE_RECENT 64

/* A sample that has been located, and later ones that are sure to go to the same place. */
struct recent_sample {
	uint64_t ip, cgroup;
	uint64_t from, span; /* the times for which that holds */
	int32_t tid;
	uint16_t cpu;
	uint8_t mode, event;
	struct table_entry entry;
};

/*
 * A collector's memory of one ring's latest samples. Hot code is a few addresses, so most samples
 * end here, with one comparison and no atomic operation. It starts zeroed.
 */
struct locate_cache {
	uint64_t used; /* a bit for each of `recent` */
	struct recent_sample recent[LOCATE_RECENT];
	struct task *task;
	struct walker walker;
	byte_vec copies;
	size_t copy_count;
	struct hash copied; /* the tasks of those */
};

void locator_init(struct locator *locator, struct profile *profile);
void locate_cache_deinit(struct locate_cache *cache);

static inline size_t locate_index(const struct sample *sample)
{
	return (sample->ip ^ sample->ip >> 6 ^ (uint64_t)sample->tid ^ sample->event) %
	       LOCATE_RECENT;
}

/* Counts the sample if it is like a recent one. */
static inline bool locate_again(struct locate_cache *cache, const struct sample *sample)
{
	struct recent_sample *recent = &cache->recent[locate_index(sample)];
	uint64_t difference =
		(recent->ip ^ sample->ip) | (recent->cgroup ^ sample->cgroup) |
		(uint32_t)(recent->tid ^ sample->tid) |
		(uint32_t)((recent->cpu ^ sample->cpu) | (recent->mode ^ sample->mode) |
			   (recent->event ^ sample->event)) |
		(sample->time - recent->from >= recent->span);

	if (difference)
		return false;
	recent->entry.samples++;
	recent->entry.period += sample->period;
	return true;
}

/*
 * Counts the sample if it is in the target. Returns false, having done nothing, if the model
 * thread must first find something out; once it has tried, it calls again with `final`.
 */
bool locate_sample(const struct locator *locator, struct locate_cache *cache,
		   const struct sample *sample, bool final);

/* The same where samples are copied. */
bool locate_copy(const struct locator *locator, struct locate_cache *cache,
		 const struct perf_event_header *record, const struct sample *sample, bool final);

static inline struct data_search locate_data(const struct locator *locator, const struct task *task,
					     const struct sample *sample)
{
	struct data_search search = { &locator->regions, task->image, sample->memory.address,
				      .time = sample->time };

	memory_search(&search);
	return search;
}

/* Moves the counts to the table and empties the cache: for another ring, or for changed tasks. */
void locate_flush(const struct locator *locator, struct locate_cache *cache);

static inline bool task_is_due(const struct locator *locator, const struct task *task,
			       const struct sample *sample)
{
	return !task->checked_at || sample->time > task->checked_at + locator->recheck ||
	       task->cgroup_id != sample->cgroup;
}
