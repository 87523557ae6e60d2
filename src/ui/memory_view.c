/* The data that samples touched, below a summary of the levels that served it and how fast. */
#include "base/text.h"
#include "ui/bar.h"
#include "ui/rows.h"

#define SUMMARY_BAR 10
#define HALF_WIDTH 39
#define LEAST_ROWS 6

struct memory_view {
	struct view view;
	struct rows rows;
	size_t grouping;
	struct tally levels, latencies;
};

static const enum field groupings[] = { FIELD_DATA, FIELD_MAPPING, FIELD_LEVEL, FIELD_LATENCY };

static struct memory_view *memory_of(struct view *view)
{
	return CONTAINER_OF(view, struct memory_view, view);
}

static void set_grouping(struct memory_view *memory, size_t grouping)
{
	const struct column *columns[] = { column_of(FIELD_MAPPING),
					   column_of(groupings[grouping]) };
	size_t count = groupings[grouping] == FIELD_DATA ? 2 : 1;

	memory->grouping = grouping;
	rows_set_columns(&memory->rows, columns + 2 - count, count);
}

static void recount(struct view *view, struct app *app)
{
	struct memory_view *memory = memory_of(view);
	struct query query = app_query(app, columns_fields(&memory->rows.columns));

	rows_count(&memory->rows, app, &query);
	query.fields = FIELD(LEVEL);
	tally_update(&memory->levels, app->profile, &app->slices, &query);
	query.fields = FIELD(LATENCY);
	tally_update(&memory->latencies, app->profile, &app->slices, &query);
}

static int compare_values(const void *left, const void *right, void *field)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	return COMPARE(a->identity.values[*(enum field *)field],
		       b->identity.values[*(enum field *)field]);
}

/* The heaviest that fit, from the fastest to the slowest. Returns how many lines it took. */
static int draw_summary(struct app *app, const struct tally *tally, enum field field,
			struct area area, int left)
{
	const struct column *column = column_of(field);
	row_vec rows = { 0 };
	char cost[16];

	tally_sort(tally, &rows);
	rows.count = MIN(rows.count, (size_t)area.height - 1);
	if (rows.count)
		qsort_r(rows.items, rows.count, sizeof(struct row *), compare_values, &field);
	for (size_t i = 0; i <= rows.count; i++) {
		struct line *line = app_line(app, area.top + (int)i);
		const struct row *row = i ? rows.items[i - 1] : NULL;
		AUTO_FREE char *label = row ? column->describe(row) : xstrdup(column->title);

		line_fit(line, left + 1);
		line_put_cell(line, row ? ROLE_PLAIN : ROLE_DIM, label, 13);
		if (row) {
			line_put_share(line, tally_share(tally, row->period));
			line_put(line, ROLE_PLAIN, " ");
			bar_put(line, ROLE_USER, tally_share(tally, row->period) / 100,
				SUMMARY_BAR);
		}
		if (field == FIELD_LEVEL)
			line_put_cell(line, row ? ROLE_PLAIN : ROLE_DIM,
				      row ? cost_text(cost, tally, row) : cost_title(tally),
				      row ? -7 : -(7 + 8 + SUMMARY_BAR));
	}

	int lines = (int)rows.count + 1;

	vec_deinit(&rows);
	return lines;
}

static void draw(struct view *view, struct app *app, struct area area)
{
	struct memory_view *memory = memory_of(view);
	const struct memory_setting *setting = &app_event(app)->memory;
	struct area summary = { area.top, MIN(area.height - LEAST_ROWS, area.height / 2) };
	int lines = 0;

	if (setting->sources && summary.height > 2)
		lines = draw_summary(app, &memory->levels, FIELD_LEVEL, summary, 0);
	if (lines && setting->by_latency && app->canvas.width >= 2 * HALF_WIDTH) {
		int more = draw_summary(app, &memory->latencies, FIELD_LATENCY, summary,
					HALF_WIDTH + 3);

		lines = MAX(lines, more);
	}
	rows_draw(&memory->rows, app, (struct area){ area.top + lines, area.height - lines });
	line_put(&app->status, ROLE_DIM,
		 setting->addresses ? " Enter shows the functions behind a row"
				    : " This event has no addresses of data; press Tab");
}

static enum outcome handle(struct view *view, struct app *app, enum request request, size_t number)
{
	struct memory_view *memory = memory_of(view);
	const struct row *row = rows_selected(&memory->rows);

	switch (request) {
	case REQUEST_BACK:
	case REQUEST_MEMORY:
		return OUTCOME_CLOSE;
	case REQUEST_NEXT_GROUPING:
		set_grouping(memory,
			     (memory->grouping + 1) %
				     (app_event(app)->memory.sources ? ARRAY_SIZE(groupings) : 2));
		return OUTCOME_RECOUNT;
	case REQUEST_ENTER:
		if (row)
			list_view_zoom(app, row, groupings[memory->grouping]);
		return row ? OUTCOME_CLOSE : OUTCOME_DRAW;
	default:
		return rows_handle(&memory->rows, app, request, number);
	}
}

static void destroy(struct view *view, struct app *app)
{
	struct memory_view *memory = memory_of(view);

	rows_deinit(&memory->rows, app);
	tally_deinit(&memory->levels, app->profile);
	tally_deinit(&memory->latencies, app->profile);
	free(memory);
}

struct view *memory_view_create(void)
{
	static const struct view_ops ops = { IN_MEMORY, recount, draw, handle, NULL, destroy };
	struct memory_view *memory = NEW(struct memory_view);

	memory->view = (struct view){ .ops = &ops,
				      .crumb = "memory",
				      .tally = &memory->rows.tally,
				      .figures = &memory->rows.figures,
				      .columns = &memory->rows.columns };
	set_grouping(memory, 0);
	return &memory->view;
}
