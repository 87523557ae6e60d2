/*
 * How a row's cost has moved within a tally's window. Time is cut into cells, which are at fixed
 * times and used as a ring, so a slice is taken away from the very cells that it was added to.
 */
#pragma once

#include "profile/slice.h"

#define TREND_CELLS 12
#define TREND_SHOWN 10

/* Where one slice goes. One that is longer than a cell is spread over its time. */
struct trend_spread {
	size_t first, count;
	double shares[TREND_CELLS];
};

/* What the rows of a tally have in common. */
struct trend_scale {
	uint64_t cell; /* its length; 0 if there are no trends */
	size_t newest;
	double seconds[TREND_CELLS]; /* that were sampled in each */
};

struct trend {
	double levels[TREND_SHOWN]; /* the oldest first, up to 1; negative if nothing was sampled */
	enum {
		TREND_STEADY,
		TREND_RISING,
		TREND_NEW
	} mark;
};

/* The scale for these slices, which are to fill a window of that length. */
struct trend_scale trend_scale_of(const slice_vec *slices, uint64_t window);
struct trend_scale trend_scale_in(const slice_vec *slices, uint64_t cell);
void trend_spread_init(struct trend_spread *spread, const struct slice *slice, uint64_t cell);

/* `sign` is 1, or UINT64_MAX to take it away again. */
static inline void trend_add(uint64_t cells[static TREND_CELLS], const struct trend_spread *spread,
			     uint64_t period, uint64_t sign)
{
	if (spread->count == 1)
		cells[spread->first] += period * sign;
	for (size_t i = 0; i < spread->count && spread->count > 1; i++)
		cells[(spread->first + i) % TREND_CELLS] +=
			(uint64_t)((double)period * spread->shares[i]) * sign;
}

/* `each` is the mean period of a sample. */
struct trend trend_read(const uint64_t cells[static TREND_CELLS], const struct trend_scale *scale,
			double each);
