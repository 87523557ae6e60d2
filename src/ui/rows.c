/* Which rows are shown, in which order, and which is selected. */
#include "ui/rows.h"

struct labelled {
	struct row *row;
	char *label; /* NULL for a figure */
	struct figure_value figure;
};

void rows_deinit(struct rows *rows, struct app *app)
{
	figures_deinit(&rows->figures, app->profile);
	tally_deinit(&rows->tally, app->profile);
	tally_deinit(&rows->longer, app->profile);
	vec_deinit(&rows->columns);
	vec_deinit(&rows->shown);
}

void rows_set_columns(struct rows *rows, const struct column *const *columns, size_t count)
{
	vec_splice(&rows->columns, 0, rows->columns.count, columns, count);
	memset(rows->widths, 0, sizeof(rows->widths));
	rows->followed = rows->order = 0;
	rows->reversed = false;
}

static int compare_labels(const void *left, const void *right)
{
	const struct labelled *a = left, *b = right;
	int order = a->label ? strverscmp(a->label, b->label)
		    : a->figure.certainty != b->figure.certainty
			    ? COMPARE(a->figure.certainty, b->figure.certainty)
			    : COMPARE(b->figure.value, a->figure.value);

	return order ? order : row_compare(a->row, b->row);
}

bool rows_are_heaviest_first(const struct rows *rows)
{
	return !rows->order && !rows->reversed && !rows->figures.comparison.baseline;
}

bool rows_are_ordered_by_figure(const struct rows *rows)
{
	return rows->order && rows->order <= rows->figures.columns.count;
}

/* In either direction, a figure from few samples comes after the sure ones. */
static void order_by_column(struct rows *rows)
{
	const struct figures *figures = &rows->figures;
	VEC(struct labelled) labelled = { 0 };

	vec_foreach(row, &rows->shown) {
		struct labelled item = { .row = *row };

		if (rows_are_ordered_by_figure(rows))
			item.figure =
				figure_of(figures, &figures->columns.items[rows->order - 1], *row);
		else
			item.label = rows->columns.items[rows->order - 1 - figures->columns.count]
					     ->describe(*row);
		item.figure.value *= rows->reversed ? -1 : 1;
		vec_push(&labelled, item);
	}
	vec_sort(&labelled, compare_labels);
	for (size_t i = 0; i < labelled.count; i++) {
		rows->shown.items[i] = labelled.items[i].row;
		free(labelled.items[i].label);
	}
	vec_deinit(&labelled);
}

static void keep_selection(struct rows *rows)
{
	struct scroller *scroller = &rows->scroller;

	scroller->count = rows->shown.count;
	if (!rows->followed)
		scroller->selected = 0;
	for (size_t i = 0; rows->followed && i < rows->shown.count; i++)
		if (rows->shown.items[i]->key == rows->followed)
			scroller->selected = i;
	scroller->selected = MIN(scroller->selected, MAX(scroller->count, 1) - 1);
	if (rows->followed && scroller->count)
		rows->followed = rows_selected(rows)->key;
}

/* Children is the first figure. */
static void reset_order(struct rows *rows, const struct app *app)
{
	rows->order = session_puts_children_first(app->session, &rows->tally);
	rows->reversed = false;
}

/* More rows than a screen shows, or a key other than End moves by. */
static size_t reach(const struct app *app)
{
	return (size_t)MAX(app->canvas.height, 50);
}

bool rows_sort_around(struct rows *rows, const struct app *app, size_t index)
{
	if (rows->sorted >= MIN(index + reach(app), rows->shown.count))
		return false;
	rows_sort_from(&rows->shown, TAKE_OR(rows->sorted, SIZE_MAX));
	return true;
}

static void count_with_trends(struct rows *rows, struct app *app, struct query query)
{
	uint64_t slice = !app->session->recording ? MIN(app->session->delay, SECOND)
			 : app->slices.count
				 ? app->slices.items[0]->end - app->slices.items[0]->start
				 : 0;
	uint64_t shortest = TREND_SHOWN * slice;
	bool is_short = app->window && app->window < shortest;

	query.trends = is_short || app->profile->untimed ? 0 : MAX(app->window, shortest);
	tally_update(&rows->tally, app->profile, &app->slices, &query);
	if (!is_short) {
		tally_deinit(&rows->longer, app->profile);
		return;
	}
	query.children = false;
	query.trends = shortest;
	query.from = travel_span(app, shortest).start;
	tally_update(&rows->longer, app->profile, &app->slices, &query);
}

void rows_count(struct rows *rows, struct app *app, const struct query *query)
{
	size_t figures = rows->figures.columns.count;

	count_with_trends(rows, app, *query);
	if (query->fields == FIELD(COMM) || query->fields & FIELD(LOCK))
		tally_count_processes(&rows->tally);
	figures_update(&rows->figures, app->profile, &app->slices, &rows->tally,
		       rows->is_main ? app->baseline : NULL);
	if (rows->figures.columns.count != figures)
		reset_order(rows, app);
	if (!rows_are_heaviest_first(rows)) {
		rows->sorted = SIZE_MAX;
		figures_sort_rows(&rows->figures, &rows->shown);
	} else {
		rows->sorted =
			MAX(rows->scroller.top + reach(app) * 2, app->session->style->most_rows);
		tally_sort_first(&rows->tally, &rows->shown, rows->sorted);
	}
	if (rows->tally.query.children && rows->order == 1)
		rows_sort_by_children(&rows->shown);
	if (rows->is_main)
		session_limit_rows(app->session, &rows->figures, &rows->shown);
	if (rows->add_more)
		rows->add_more(rows, app);

	struct row **shown = rows->shown.items;
	size_t kept = rows->shown.count;

	if (rows->order && !(rows->tally.query.children && rows->order == 1 && !rows->reversed))
		order_by_column(rows);
	for (size_t i = 0; rows->reversed && !rows_are_ordered_by_figure(rows) && i < kept / 2;
	     i++) {
		struct row *first = shown[i];

		shown[i] = shown[kept - 1 - i];
		shown[kept - 1 - i] = first;
	}
	keep_selection(rows);
	if (rows_sort_around(rows, app, rows->scroller.selected))
		keep_selection(rows);
}

const struct row *rows_selected(const struct rows *rows)
{
	return rows->shown.count ? rows->shown.items[rows->scroller.selected] : NULL;
}

enum outcome rows_handle(struct rows *rows, struct app *app, enum request request, size_t number)
{
	size_t orders = 1 + rows->figures.columns.count + rows->columns.count;

	if (request == REQUEST_CLICK_COLUMN) {
		rows->reversed = rows->order == number && !rows->reversed;
		rows->order = number < orders ? number : 0;
		return OUTCOME_RECOUNT;
	}
	if (request == REQUEST_NEXT_ORDER || request == REQUEST_PREVIOUS_ORDER) {
		/* A figure is worth seeing from both ends. */
		bool forward = request == REQUEST_NEXT_ORDER;

		if (!rows_are_ordered_by_figure(rows) || rows->reversed == forward) {
			rows->order = (rows->order + (forward ? 1 : orders - 1)) % orders;
			rows->reversed = rows_are_ordered_by_figure(rows) && !forward;
		} else {
			rows->reversed = forward;
		}
		rows->followed = 0;
		return OUTCOME_RECOUNT;
	}
	if (!scroller_handle(&rows->scroller, request, number))
		return OUTCOME_IGNORED;
	rows_sort_around(rows, app, rows->scroller.selected);
	if (rows->shown.count) {
		rows->followed = rows_selected(rows)->key;
		app_hold_still(app);
	}
	return OUTCOME_DRAW;
}
