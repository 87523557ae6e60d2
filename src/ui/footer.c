/* What is below a view: the status line and the key bar. */
#include "ui/app.h"

/* The least heights at which they appear. */
#define ROOM_FOR_KEY_BAR 5
#define ROOM_FOR_STATUS 7

int footer_height(const struct app *app)
{
	return (app->canvas.height >= ROOM_FOR_KEY_BAR) + (app->canvas.height >= ROOM_FOR_STATUS);
}

static int bar_entry_width(const struct key *key)
{
	return (int)(strcspn(key->label, " ") + strlen(key->bar)) + 3;
}

static void draw_key_bar(struct app *app, int y)
{
	enum context context = app_context(app);
	struct line *line = app_line(app, y);
	int rank = 9;

	for (int width = INT32_MAX; width > app->canvas.width && rank-- > 0;) {
		width = 0;
		for (const struct key *key = keys; key->request; key++)
			if (key->bar_contexts & context && key->bar_rank <= rank)
				width += bar_entry_width(key);
	}
	for (const struct key *key = keys; key->request; key++) {
		if (!(key->bar_contexts & context) || key->bar_rank > MAX(rank, 0))
			continue;

		int left = app_column(app, y);

		line_add(line, ROLE_STRONG, " %.*s ", (int)strcspn(key->label, " "), key->label);
		line_add(line, ROLE_SORTED, "%s ", key->bar);
		app_hotspot(app, y, left, key->request, 0);
	}
}

static void put_status(const struct app *app, struct line *line)
{
	long done, total;
	const struct object *downloading = naming_progress(&app->profile->naming, &done, &total);

	if (app->message.text.count) {
		line_append(line, &app->message);
	} else if (app->prompt.label) {
		line_add(line, ROLE_STRONG, " %s ", app->prompt.label);
		line_put(line, ROLE_PLAIN, app_prompt_text(app));
		line_put(line, ROLE_SORTED, " ");
		line_append(line, &app->prompt.result);
	} else if (downloading) {
		line_add(line, ROLE_WARNING, " Downloading debug information for %s: %.1f",
			 downloading->name, (double)done / 1e6);
		line_add(line, ROLE_WARNING, total ? " of %.1f MB" : " MB", (double)total / 1e6);
	} else {
		line_append(line, &app->status);
	}
}

void footer_draw(struct app *app)
{
	int y = app->canvas.height - 1;
	bool urgent = app->prompt.label || app->message.text.count;

	if (y + 1 >= ROOM_FOR_STATUS || (y + 1 >= ROOM_FOR_KEY_BAR && !urgent))
		draw_key_bar(app, y--);
	if (app->canvas.height < ROOM_FOR_STATUS && !urgent)
		return;

	struct canvas_row *row = canvas_row(&app->canvas, y);

	row->selected = false;
	line_clear(&row->line);
	put_status(app, &row->line);
}
