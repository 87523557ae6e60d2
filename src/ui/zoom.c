/* The stack of zooms and filters. */
#include "ui/app.h"

#include "base/text.h"

static bool holds_text(const struct row_filter *base, const struct row *row)
{
	const struct text_filter *filter = CONTAINER_OF(base, const struct text_filter, base);

	vec_foreach(column, &filter->columns) {
		AUTO_FREE char *text = (*column)->describe(row);

		if (strcasestr(text, filter->text))
			return true;
	}
	return false;
}

void text_filter_renew(struct text_filter *filter)
{
	static uint64_t versions;

	filter->base.version = ++versions;
}

struct text_filter *text_filter_create(const column_vec *columns, const char *text)
{
	AUTO_FREE char *clean = text_clean(text);
	const char *wanted = text_trim(clean);

	if (!*wanted)
		return NULL;

	struct text_filter *filter = NEW(struct text_filter);

	filter->base =
		(struct row_filter){ .fields = columns_fields(columns), .accepts = holds_text };
	filter->text = xstrdup(wanted);
	vec_append(&filter->columns, columns->items, columns->count);
	text_filter_renew(filter);
	return filter;
}

void text_filter_destroy(struct text_filter *filter)
{
	if (!filter)
		return;
	vec_deinit(&filter->columns);
	free(filter->text);
	free(filter);
}

void zoom_remove(struct app *app, size_t index)
{
	struct zoom *zoom = &app->zooms.items[index];

	free(zoom->label);
	text_filter_destroy(zoom->filter);
	vec_deinit(&zoom->columns);
	vec_remove(&app->zooms, index, 1);
}

struct zoom *zoom_find_text(const struct app *app, unsigned fields)
{
	vec_foreach(zoom, &app->zooms)
		if (zoom->filter && zoom->filter->base.fields == fields)
			return zoom;
	return NULL;
}

/* Hides the kernel or the user and shows the other; with `toggle`, a second time shows both. */
static void hide(struct app *app, enum zoom_kind kind, const char *label, bool toggle)
{
	bool was_hidden = false;

	for (size_t i = app->zooms.count; i-- > 0;) {
		enum zoom_kind other = app->zooms.items[i].kind;

		was_hidden |= other == kind;
		if (other == ZOOM_NO_KERNEL || other == ZOOM_NO_USER)
			zoom_remove(app, i);
	}
	if (!was_hidden || !toggle)
		vec_push(&app->zooms, { .kind = kind, .label = xstrdup(label) });
}

enum outcome zoom_handle(struct app *app, enum request request)
{
	if (request == REQUEST_HIDE_KERNEL)
		hide(app, ZOOM_NO_KERNEL, "kernel hidden", true);
	else if (request != REQUEST_HIDE_USER && request != REQUEST_ZOOM_KERNEL)
		return OUTCOME_IGNORED;
	else if (app->session->machine->kernel)
		hide(app, ZOOM_NO_USER, "kernel", request == REQUEST_HIDE_USER);
	else
		app_warn(app, "%s",
			 WITH_PRIVILEGE_REMEDY("The kernel is not sampled; ", "PERFMON"));
	return OUTCOME_RECOUNT;
}

void zoom_apply(const struct app *app, struct query *query)
{
	query->hide_kernel = query->hide_user = false;
	vec_foreach(zoom, &app->zooms) {
		if (app->zooms_by_name)
			identity_merge(&query->alike, &zoom->likenesses, zoom->identity.fields);
		else
			identity_merge(&query->zoom, &zoom->identity, zoom->identity.fields);
		query->hide_kernel |= zoom->kind == ZOOM_NO_KERNEL;
		query->hide_user |= zoom->kind == ZOOM_NO_USER;
		if (zoom->filter) {
			zoom->filter->base.next = query->filters;
			query->filters = &zoom->filter->base;
		}
	}
}
