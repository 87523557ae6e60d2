/* The main view: the hottest rows under the present grouping, and the zooms into them. */
#include "base/text.h"
#include "task/advice.h"
#include "ui/rows.h"

#define ADVICE_SHARE 10.0

struct list_view {
	struct view view;
	struct rows rows;
};

/* Each ends with the field that it is named after. */
static const struct {
	size_t count;
	enum field fields[2];
} groupings[] = {
	{ 2, { FIELD_OBJECT, FIELD_SYMBOL } },
	{ 1, { FIELD_OBJECT } },
	{ 1, { FIELD_COMM } },
	{ 1, { FIELD_PROCESS } },
	{ 2, { FIELD_PROCESS, FIELD_THREAD } },
	{ 1, { FIELD_CPU } },
	{ 1, { FIELD_CGROUP } },
};

static struct list_view *list_of(struct view *view)
{
	return CONTAINER_OF(view, struct list_view, view);
}

static const char *filter_of(const struct app *app)
{
	const struct zoom *zoom = zoom_text(app);

	return zoom ? zoom->label : NULL;
}

static void recount(struct view *view, struct app *app)
{
	struct rows *rows = &list_of(view)->rows;
	struct query query = app_query(app, columns_fields(&rows->columns));

	rows_count(rows, app, &query, filter_of(app));
}

static bool put_advice(struct app *app, const struct row *row, bool selected)
{
	AUTO_FREE char *advice = advice_for_function(row->object, row->function);

	if (advice)
		line_add(&app->status, ROLE_WARNING, " %s", advice);
	if (advice && selected && !row->function->name && advice_suggests_download(row->object))
		line_put(&app->status, ROLE_WARNING, " or press D");
	return advice;
}

static void describe_selection(struct app *app, const struct row *row)
{
	const char *path = row->cgroup ? row->cgroup->path : row->object ? row->object->path : "";
	AUTO_FREE char *clean = text_clean(*path == '/' ? path : "");

	if (row->process && row->process->shown.command_line && !row->object)
		line_add(&app->status, ROLE_DIM, " %s", row->process->shown.command_line);
	else
		line_add(&app->status, ROLE_DIM, " %s", row->line ? row->line : clean);
}

static void draw(struct view *view, struct app *app, struct area area)
{
	struct rows *rows = &list_of(view)->rows;
	const struct row *selected = rows_selected(rows);

	rows_draw(rows, app, area, filter_of(app));
	if (!selected || put_advice(app, selected, true))
		return;
	/* A large row without a name is worth a word before the user has got to it. */
	vec_foreach(row, &rows->shown) {
		if (rows->followed || tally_share(&rows->tally, (*row)->period) < ADVICE_SHARE)
			break;
		if (put_advice(app, *row, false))
			return;
	}
	describe_selection(app, selected);
}

static const struct column *name_of_grouping(size_t index)
{
	return column_of(groupings[index].fields[groupings[index].count - 1]);
}

static void set_grouping(struct rows *rows, size_t index)
{
	const struct column *columns[] = { column_of(groupings[index].fields[0]),
					   column_of(groupings[index].fields[1]) };

	rows_set_columns(rows, columns, groupings[index].count);
}

static void step_grouping(struct rows *rows, struct app *app, bool forward)
{
	size_t count = ARRAY_SIZE(groupings), index = forward ? count - 1 : 1;
	struct line *message = app_message(app);

	for (size_t i = 0; i < count; i++)
		if (vec_last(&rows->columns) == name_of_grouping(i))
			index = i;
	index = (index + (forward ? 1 : count - 1)) % count;
	set_grouping(rows, index);
	line_put(message, ROLE_PLAIN, " Group by");
	for (size_t i = 0; i < count; i++)
		line_add(message, i == index ? ROLE_SORTED : ROLE_DIM, " %s ",
			 name_of_grouping(i)->noun);
}

/* Makes `tally` the row's parts by another field, and returns the largest. */
static const struct row *largest_part(struct app *app, const struct row *row, enum field field,
				      struct tally *tally)
{
	struct query query = app_query(app, 1u << field);
	const struct row *largest = NULL;

	identity_merge(&query.zoom, &row->identity, row->identity.fields);
	tally_update(tally, app->profile, &app->slices, &query);
	vec_foreach(part, &tally->rows)
		if (!largest || row_compare(part, largest) < 0)
			largest = part;
	return largest;
}

static char *label_of(const struct row *row, enum field field)
{
	struct row alone = *row;

	alone.processes = 0;

	char *text = column_of(field)->describe(&alone);

	if (field == FIELD_CPU || field == FIELD_THREAD)
		REPLACE(text, xasprintf("%s %s", column_of(field)->noun, text));
	return text;
}

static void push(struct rows *rows, struct app *app, struct zoom zoom, bool to_functions)
{
	zoom.row = rows->followed;
	if (to_functions && !(columns_fields(&rows->columns) & (FIELD(SYMBOL) | FIELD(LINE)))) {
		vec_append(&zoom.columns, rows->columns.items, rows->columns.count);
		set_grouping(rows, 0);
	}
	zoom_push(app, zoom);
}

static bool is_zoomed(const struct app *app, const struct identity *identity)
{
	struct query query = app_query(app, 0);

	return (query.zoom.fields & identity->fields) == identity->fields;
}

static enum outcome zoom_into_part(struct rows *rows, struct app *app, enum field field)
{
	struct tally parts = { 0 };
	const struct row *part = largest_part(app, rows_selected(rows), field, &parts);

	if (part && is_zoomed(app, &part->identity))
		app_warn(app, "Already zoomed into one %s; Esc goes back", column_of(field)->noun);
	else if (part)
		push(rows, app,
		     (struct zoom){ .identity = part->identity, .label = label_of(part, field) },
		     vec_last(&rows->columns)->field == field);
	tally_deinit(&parts, app->profile);
	return OUTCOME_RECOUNT;
}

void list_view_zoom(struct view *list, struct app *app, const struct row *row, enum field field)
{
	struct rows *rows = &list_of(list)->rows;

	/* Another process takes the place of the one that was zoomed into. */
	for (size_t i = app->zooms.count; i-- > 0;)
		if (app->zooms.items[i].identity.fields & TASK_FIELDS)
			zoom_remove(app, i);
	push(rows, app, (struct zoom){ .identity = row->identity, .label = label_of(row, field) },
	     true);
	rows->followed = 0;
}

static enum outcome annotate(struct rows *rows, struct app *app)
{
	const struct row *row = rows_selected(rows);
	struct tally parts = { 0 };

	if (!row->function)
		row = largest_part(app, row, FIELD_SYMBOL, &parts);
	if (!row || !row->function)
		app_warn(app, "Its symbols are still loading");
	else if (row->function->catch_all)
		app_warn(app,
			 "Without a map of the JIT code, it is not known where a function begins");
	else
		annotate_view_open(app, row->function, &rows->tally.slices);
	tally_deinit(&parts, app->profile);
	return OUTCOME_DRAW;
}

static enum outcome go_deeper(struct rows *rows, struct app *app)
{
	const struct row *row = rows_selected(rows);
	struct zoom zoom = { .identity = row->identity };

	if (row->identity.fields & (FIELD(SYMBOL) | FIELD(LINE)))
		return annotate(rows, app);
	vec_foreach(column, &rows->columns) {
		AUTO_FREE char *label = label_of(row, (*column)->field);

		REPLACE(zoom.label,
			zoom.label ? xasprintf("%s %s", zoom.label, label) : xstrdup(label));
	}
	push(rows, app, zoom, true);
	return OUTCOME_RECOUNT;
}

static enum outcome go_back(struct rows *rows, struct app *app)
{
	if (!app->zooms.count) {
		app->hide_kernel = app->hide_user = false;
		return OUTCOME_RECOUNT;
	}

	const struct zoom *zoom = &vec_last(&app->zooms);

	if (zoom->columns.count)
		rows_set_columns(rows, zoom->columns.items, zoom->columns.count);
	if (zoom->columns.count || !rows->followed)
		rows->followed = zoom->row;
	zoom_remove(app, app->zooms.count - 1);
	return OUTCOME_RECOUNT;
}

static enum outcome zoom_into_kernel(struct rows *rows, struct app *app)
{
	if (!app->session->machine->kernel) {
		app_warn(app, "The kernel is not sampled; run symtop with sudo");
	} else if (app_query(app, 0).hide_user) {
		app_warn(app, "Only the kernel is shown already; Esc goes back");
	} else {
		app->hide_kernel = false;
		push(rows, app, (struct zoom){ .kind = ZOOM_KERNEL, .label = xstrdup("kernel") },
		     false);
		rows->followed = 0;
	}
	return OUTCOME_RECOUNT;
}

static enum outcome handle_row(struct rows *rows, struct app *app, enum request request)
{
	const struct row *row = rows_selected(rows);

	switch (row ? request : REQUEST_NONE) {
	case REQUEST_ENTER:
		return go_deeper(rows, app);
	case REQUEST_ANNOTATE:
		return annotate(rows, app);
	case REQUEST_ZOOM_PROCESS:
		return zoom_into_part(rows, app, FIELD_PROCESS);
	case REQUEST_ZOOM_THREAD:
		return zoom_into_part(rows, app, FIELD_THREAD);
	case REQUEST_ZOOM_OBJECT:
		return zoom_into_part(rows, app, FIELD_OBJECT);
	case REQUEST_DOWNLOAD:
		if (row->object)
			sampling_download(app, row->object);
		else
			app_warn(app, "D needs a row with a shared object; press s");
		return OUTCOME_RECOUNT;
	default:
		return OUTCOME_IGNORED;
	}
}

static enum outcome handle(struct view *view, struct app *app, enum request request, size_t number)
{
	struct rows *rows = &list_of(view)->rows;
	enum outcome outcome = rows_handle(rows, app, request, number);

	switch (request) {
	case REQUEST_BACK:
		return go_back(rows, app);
	case REQUEST_ZOOM_KERNEL:
		return zoom_into_kernel(rows, app);
	case REQUEST_PROCESSES:
		app_open(app, process_view_create(app, view));
		return OUTCOME_DRAW;
	case REQUEST_FILTER:
		app_prompt(app, "Filter:", filter_of(app) ? filter_of(app) : "");
		return OUTCOME_DRAW;
	case REQUEST_NEXT_GROUPING:
	case REQUEST_PREVIOUS_GROUPING:
		step_grouping(rows, app, request == REQUEST_NEXT_GROUPING);
		return OUTCOME_RECOUNT;
	default:
		return outcome == OUTCOME_IGNORED ? handle_row(rows, app, request) : outcome;
	}
}

static enum outcome typed(struct view *view, struct app *app, const char *text)
{
	struct rows *rows = &list_of(view)->rows;
	struct zoom *zoom = zoom_text(app);
	AUTO_FREE char *clean = text_clean(text);
	const char *wanted = text_trim(clean);

	if (zoom && *wanted)
		REPLACE(zoom->label, xstrdup(wanted));
	else if (zoom)
		zoom_remove(app, (size_t)(zoom - app->zooms.items));
	else if (*wanted)
		push(rows, app, (struct zoom){ .kind = ZOOM_TEXT, .label = xstrdup(wanted) },
		     false);
	if (*wanted)
		rows->followed = 0;
	return OUTCOME_RECOUNT;
}

static void destroy(struct view *view, struct app *app)
{
	rows_deinit(&list_of(view)->rows, app);
	free(list_of(view));
}

struct view *list_view_create(struct app *app)
{
	static const struct view_ops ops = { IN_LIST, recount, draw, handle, typed, destroy };
	const column_vec *columns = &app->session->style->columns;
	struct list_view *list = NEW(struct list_view);

	list->view = (struct view){ .ops = &ops, .tally = &list->rows.tally };
	rows_set_columns(&list->rows, columns->items, columns->count);
	return &list->view;
}
