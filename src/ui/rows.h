/* A tally on the screen: its rows in order, and a selection that follows its row. */
#pragma once

#include "ui/app.h"

#define MOST_COLUMNS (FIELD_COUNT + 4)

struct rows {
	struct tally tally;
	struct tally longer; /* for the trends, where the window is too short for them */
	struct figures figures;
	column_vec columns;
	row_vec shown;
	size_t sorted; /* how many of those are in order; the others are when they are needed */
	/* Appends to `shown` rows that are in no tally and weigh nothing. May be NULL. */
	void (*add_more)(struct rows *rows, const struct app *app);
	struct scroller scroller;
	uint64_t followed; /* the key of the selected row once the user has moved, or 0 */
	size_t order;	   /* 0 for the heaviest first; from 1 the figures, and then the columns */
	bool reversed;
	bool is_main;		  /* so the baseline, -E and --percent-limit apply */
	bool selection_cut;	  /* its last column did not fit, when it was last drawn */
	int widths[MOST_COLUMNS]; /* they only grow, so that the columns stand still */
};

void rows_deinit(struct rows *rows, struct app *app);
/* Copies the columns, and starts again from the top. */
void rows_set_columns(struct rows *rows, const struct column *const *columns, size_t count);

void rows_count(struct rows *rows, struct app *app, const struct query *query);
/* Sorts the rest if rows near that one are not in order yet. Returns whether it did. */
bool rows_sort_around(struct rows *rows, const struct app *app, size_t index);
bool rows_are_heaviest_first(const struct rows *rows);
bool rows_are_ordered_by_figure(const struct rows *rows);
/* NULL if there are none. */
const struct row *rows_selected(const struct rows *rows);

/* Moving, and clicks on rows and titles. */
enum outcome rows_handle(struct rows *rows, struct app *app, enum request request, size_t number);
void rows_draw(struct rows *rows, struct app *app, struct area area);
