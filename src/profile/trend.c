#include "profile/trend.h"

#include "profile/noise.h"

/* The latest few cells are compared with the others, of which there must be some. */
#define RECENT_CELLS 3
#define LEAST_EARLIER_CELLS 2
#define SHARP_RISE 2

void trend_spread_init(struct trend_spread *spread, const struct slice *slice, uint64_t cell)
{
	uint64_t length = slice->end - slice->start;

	spread->count = spread->first = 0;
	if (!cell)
		return;
	if (length <= cell) {
		spread->first = slice_middle(slice) / cell % TREND_CELLS;
		spread->shares[spread->count++] = 1;
		return;
	}
	spread->first = slice->start / cell % TREND_CELLS;
	for (uint64_t at = slice->start, next; at < slice->end && spread->count < TREND_CELLS;
	     at = next) {
		next = MIN((at / cell + 1) * cell, slice->end);
		spread->shares[spread->count++] = (double)(next - at) / (double)length;
	}
}

struct trend_scale trend_scale_of(const slice_vec *slices, uint64_t window)
{
	uint64_t extent = slices->count ? vec_last(slices)->end - slices->items[0]->start : 0;

	return trend_scale_in(slices,
			      clock_round_step(MAX(extent, window) / (TREND_CELLS - 1) + 1));
}

struct trend_scale trend_scale_in(const slice_vec *slices, uint64_t cell)
{
	struct trend_scale scale = { .cell = cell };

	vec_foreach(slice, slices) {
		struct trend_spread spread;

		trend_spread_init(&spread, *slice, scale.cell);
		for (size_t i = 0; i < spread.count; i++) {
			scale.newest = (spread.first + i) % TREND_CELLS;
			scale.seconds[scale.newest] +=
				clock_seconds((*slice)->totals.duration) * spread.shares[i];
		}
	}
	return scale;
}

struct trend trend_read(const uint64_t cells[static TREND_CELLS], const struct trend_scale *scale,
			double each)
{
	struct trend trend = { .mark = TREND_STEADY };
	struct measure parts[2] = { 0 }; /* the earlier and the recent */
	double highest = 0;

	for (size_t age = 0; age < TREND_CELLS; age++) {
		size_t at = (scale->newest + TREND_CELLS - age) % TREND_CELLS;
		double rate = scale->seconds[at] > 0 ? (double)cells[at] / scale->seconds[at] : -1;

		parts[age < RECENT_CELLS].samples += (double)cells[at] / each;
		parts[age < RECENT_CELLS].exposure += scale->seconds[at];
		if (age < TREND_SHOWN) {
			trend.levels[TREND_SHOWN - 1 - age] = rate;
			highest = MAX(highest, rate);
		}
	}
	for (size_t i = 0; i < TREND_SHOWN && highest > 0; i++)
		trend.levels[i] /= highest;
	parts[0].period = parts[0].samples;
	parts[1].period = parts[1].samples;
	if (parts[0].exposure >= LEAST_EARLIER_CELLS * clock_seconds(scale->cell) &&
	    measure_cost(parts[1]) >= SHARP_RISE * measure_cost(parts[0]) &&
	    measures_differ(parts[0], parts[1]))
		trend.mark = parts[0].samples > 0 ? TREND_RISING : TREND_NEW;
	return trend;
}
