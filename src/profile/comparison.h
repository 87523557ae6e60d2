/*
 * A tally beside the same query's answer on other slices, which may be another profile's. Rows and
 * the nodes of a graph are matched by their likeness. For the reader, under the profile's lock.
 */
#pragma once

#include "profile/noise.h"
#include "profile/tally.h"

struct baseline {
	struct profile *profile; /* NULL if there is none; if it is another, it has no thread */
	slice_vec slices;
	bool as_totals; /* both are whole runs of a job, so costs are not divided by time */
	char *label;	/* clean */
};

/* Costs are in the comparison's unit. */
struct change_of_cost {
	double before, now;
	double share_before;
	uint64_t samples_before;
	bool sure; /* it is more than sampling noise */
};

/* A zeroed one compares nothing. */
struct comparison {
	const struct baseline *baseline; /* NULL unless it has samples to compare with */
	const struct tally *now;
	struct profile *profile; /* of `before` */
	struct tally before;
	enum cost_unit {
		COST_CPU_PERCENT,
		COST_PER_SECOND,
		COST_THREADS,
		COST_SECONDS,
		COST_EVENTS
	} unit;
	double exposures[2];

	VEC(struct compared) items; /* rows, or else nodes */
	VEC(size_t) item_of_node;
};

void baseline_deinit(struct baseline *baseline);
/* The index of the event there that stands for this one, or EVENT_LIMIT. */
unsigned baseline_find_event(const struct baseline *baseline, const struct event *event);

/* To be called after each update of the tally. `baseline` may be NULL. */
void comparison_update(struct comparison *comparison, const struct baseline *baseline,
		       const struct profile *profile, const struct tally *now);
void comparison_deinit(struct comparison *comparison);

/*
 * Replaces `rows` with one for each likeness, the largest change first. One that has no samples
 * points into the baseline's profile.
 */
void comparison_sort(const struct comparison *comparison, row_vec *rows);
/* Of one of those rows; with NULL, of the whole. */
struct change_of_cost comparison_of_row(const struct comparison *comparison, const struct row *row);
/* Of a living node of the tally's graph, with all that is below it. */
struct change_of_cost comparison_of_node(const struct comparison *comparison,
					 const struct node *node);
