/* The stack of zooms and filters. */
#include "ui/app.h"

void zoom_push(struct app *app, struct zoom zoom)
{
	vec_push(&app->zooms, zoom);
}

void zoom_remove(struct app *app, size_t index)
{
	free(app->zooms.items[index].label);
	vec_deinit(&app->zooms.items[index].columns);
	vec_remove(&app->zooms, index, 1);
}

struct zoom *zoom_text(const struct app *app)
{
	for (size_t i = app->zooms.count; i-- > 0 && !app->zooms.items[i].columns.count;)
		if (app->zooms.items[i].kind == ZOOM_TEXT)
			return &app->zooms.items[i];
	return NULL;
}

void zoom_apply(const struct app *app, struct query *query)
{
	vec_foreach(zoom, &app->zooms) {
		identity_merge(&query->zoom, &zoom->identity, zoom->identity.fields);
		query->hide_user |= zoom->kind == ZOOM_KERNEL;
	}
}
