/*
 * The counters behind the header and the metrics view. They count on the target, or on as much of
 * a zoom as they can follow, and start again when that changes. Samplers are pinned, so these get
 * only the counters that are left.
 *
 * For the main thread, without the profile's lock.
 */
#pragma once

#include "profile/monitor.h"
#include "profile/reading.h"

struct gauge_aim {
	struct identity zoom;
	bool hide_kernel, hide_user;
	bool deep;	/* the whole top-down tree, and more sets */
	bool with_cpus; /* CPU use, which the samples do not tell */
	bool with_pmu;
};

struct gauge {
	struct monitor *monitor;
	const struct machine *machine;
	const string_vec *more_sets; /* for when it is deep */
	uint64_t longest_window;

	struct plan plan;
	struct error *problem;	/* why nothing is counted */
	unsigned followed;	/* the zoom's fields that it follows */
	struct reading reading; /* after gauge_sum() */

	bool aimed;
	struct gauge_aim aim;
	struct counter_scope scope;
	struct counters counters;
	uint64_t renewal;	      /* the monitor's, when the counters were opened */
	VEC(struct gauge_mark) marks; /* running totals, the oldest first */
};

/* A gauge starts with its first four members set, and the rest zeroed. */
void gauge_deinit(struct gauge *gauge);

/* Does nothing if it is so aimed already. */
void gauge_aim(struct gauge *gauge, const struct gauge_aim *aim);
/* Forgets what has been counted. */
void gauge_zero(struct gauge *gauge);
/* Time after `until` is no time: the target was gone. */
void gauge_read(struct gauge *gauge, uint64_t until);
/* Makes `reading` that of the last `window`, or with 0 of all the time. */
void gauge_sum(struct gauge *gauge, uint64_t window);
/* NAN if it is not known. */
double gauge_value(const struct gauge *gauge, const char *metric);
