/* A count, with what it takes to scale it when the event had to share a counter. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* Each place and span is scaled by itself, and then they are summed member by member. */
struct count {
	double scaled;
	uint64_t enabled, running; /* for how long it was wanted, and for how long it counted */
	uint64_t unseen;	   /* of `enabled`: the spans in which it did not count at all */
};

/* The times of two events are not read at one instant, so they never quite agree. */
static inline double count_coverage(struct count count)
{
	double share = count.enabled ? (double)count.running / (double)count.enabled : 1;

	return share < 0.995 ? share : 1;
}

static inline struct count count_make(uint64_t value, uint64_t enabled, uint64_t running)
{
	struct count count = { 0, enabled, running, running ? 0 : enabled };

	count.scaled = count.unseen ? 0 : (double)value / count_coverage(count);
	return count;
}

static inline void count_add(struct count *sum, struct count part)
{
	*sum = (struct count){ sum->scaled + part.scaled, sum->enabled + part.enabled,
			       sum->running + part.running, sum->unseen + part.unseen };
}

static inline struct count count_since(struct count now, struct count before)
{
	return (struct count){ now.scaled - before.scaled, now.enabled - before.enabled,
			       now.running - before.running, now.unseen - before.unseen };
}

static inline bool count_never_ran(struct count count)
{
	return count.enabled && !count.running;
}

static inline bool count_is_scaled(struct count count)
{
	return count.running && count_coverage(count) < 1;
}

/* What it would have been with a counter of its own. NAN if it never had one. */
static inline double count_estimate(struct count count)
{
	if (count_never_ran(count))
		return NAN;
	return count_is_scaled(count) ? count.scaled * (double)count.enabled /
						(double)(count.enabled - count.unseen)
				      : count.scaled;
}
