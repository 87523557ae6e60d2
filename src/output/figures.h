/*
 * The columns of numbers beside a tally's own share: children, the states of waiting threads, the
 * shares of other events and the metrics that follow; or else, the change from a baseline. Under
 * the profile's lock.
 */
#pragma once

#include "event/plan.h"
#include "output/line.h"
#include "profile/comparison.h"

struct figure {
	char title[24]; /* after a ~ where counts are scaled */
	size_t event;	/* in the plan, where it is a share */
	const struct planned_metric *planned;
	enum figure_kind {
		FIGURE_OF_EVENTS,
		FIGURE_CHILDREN, /* the share with what the row calls */
		FIGURE_STATE,	 /* the share of its threads' time; `event` says which */
		FIGURE_CHANGE,
		FIGURE_BEFORE,
		FIGURE_NOW,
		FIGURE_SHARE_CHANGE,
	} kind;
};

/* A zeroed one is empty. */
struct figures {
	VEC(struct figure) columns;
	struct plan plan; /* its first events are those of `tallies` */
	VEC(struct tally) tallies;
	const struct tally *main; /* stands in for the empty one of its event */
	uint64_t events_version;
	struct comparison comparison;
};

enum certainty {
	CERTAIN,
	ROUGH,	 /* from few samples */
	UNKNOWN, /* from too few */
	NOT_COUNTED,
};

struct figure_value {
	double value;
	enum certainty certainty;
};

/* Follows the main tally, which must have been updated with these slices. */
void figures_update(struct figures *figures, struct profile *profile, const slice_vec *slices,
		    const struct tally *main, const struct baseline *baseline);
/* Replaces `rows` with those to show: the heaviest first, or else the largest change. */
void figures_sort_rows(const struct figures *figures, row_vec *rows);
void figures_deinit(struct figures *figures, struct profile *profile);

/* With a NULL row, of the whole. */
struct figure_value figure_of(const struct figures *figures, const struct figure *figure,
			      const struct row *row);
int figure_width(const struct figure *figure);
/* The buffer is returned. */
const char *figure_text(char buffer[static 16], const struct figures *figures,
			const struct figure *figure, struct figure_value value);
/* Appends a sentence on the events that shared counters, and one on those that got none. */
void figures_notes(const struct figures *figures, const struct profile *profile, string_vec *notes);
