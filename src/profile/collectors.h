/*
 * The threads that empty the sample rings. The model thread is one of them, and on a small machine
 * the only one. In a round, each takes the next ring that nobody has taken, so a collector that
 * the scheduler leaves waiting holds up nothing.
 */
#pragma once

#include "profile/locate.h"

/* One ring, and what was found in it since the model thread last took these counts. */
struct feed {
	struct ring *ring;
	const struct record_layout *layout;
	uint8_t event;
	uint64_t since; /* samples from before this belong to no slice */
	uint64_t period, lost, throttles;
	bool was_full;
	bool idle; /* the latest sample was the idle task's */
};

struct kept_sample {
	struct sample sample;
	struct perf_event_header *record; /* a copy, to be freed */
};

typedef VEC(struct kept_sample) sample_vec;

struct collectors;

/* Fewer threads are started if the system refuses them. */
struct collectors *collectors_create(const struct locator *locator, unsigned count);
void collectors_destroy(struct collectors *crew);

unsigned collectors_count_for(size_t cpus);

/*
 * Counts the samples up to `until`, and returns when every collector has left the table. Samples
 * for which the model thread must first find something out are appended to `deferred` instead.
 *
 * Those that follow such a sample are mostly like it, and copied stacks are dear to copy again. So
 * with `may_pause`, a ring of them is left there, and it returns false.
 */
bool collectors_run(struct collectors *crew, struct feed *feeds, size_t count, uint64_t until,
		    bool may_pause, sample_vec *deferred);
/* Between rounds. The first is the model thread's; NULL after the last. */
struct locate_cache *collectors_cache(struct collectors *crew, size_t index);
