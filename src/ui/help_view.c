/* The keys of the view that help was asked for in. */
#include "ui/app.h"

struct help_view {
	struct view view;
	VEC(const struct key *) keys;
	struct scroller scroller; /* over the positions that the first line can have */
};

static const char *const legend[] = {
	"",
	"Overhead is a row's share of what the breadcrumb selects. CPU% is its absolute",
	"cost: 100 is one whole CPU. [k] marks kernel code and [.] user code.",
	"Arrows, PgUp, PgDn, Home, End and the mouse move; a click on a title sorts.",
};

static struct help_view *help_of(struct view *view)
{
	return CONTAINER_OF(view, struct help_view, view);
}

static void draw(struct view *view, struct app *app, struct area area)
{
	struct help_view *help = help_of(view);
	size_t count = help->keys.count + ARRAY_SIZE(legend), height = (size_t)MAX(area.height, 1);

	help->scroller.count = count - MIN(count, height) + 1;
	scroller_fit(&help->scroller, area.height);
	for (size_t i = help->scroller.selected, y = 0; i < count && y < height; i++, y++) {
		struct line *line = app_line(app, area.top + (int)y);

		if (i >= help->keys.count) {
			line_add(line, ROLE_DIM, " %s", legend[i - help->keys.count]);
			continue;
		}
		line_add(line, ROLE_ACCENT, " %12s  ", help->keys.items[i]->label);
		line_put(line, ROLE_PLAIN, help->keys.items[i]->help);
	}
	if (help->scroller.selected + 1 < help->scroller.count)
		line_put(&app->status, ROLE_WARNING, " ↓ more");
}

static enum outcome handle(struct view *view, struct app *app, enum request request, size_t number)
{
	(void)app;
	if (request == REQUEST_BACK || request == REQUEST_HELP || request == REQUEST_ENTER)
		return OUTCOME_CLOSE;
	return scroller_handle(&help_of(view)->scroller, request, number) ? OUTCOME_DRAW
									  : OUTCOME_IGNORED;
}

static void destroy(struct view *view, struct app *app)
{
	(void)app;
	vec_deinit(&help_of(view)->keys);
	free(help_of(view));
}

struct view *help_view_create(enum context context)
{
	static const struct view_ops ops = { IN_HELP, NULL, draw, handle, NULL, destroy };
	struct help_view *help = NEW(struct help_view);

	help->view = (struct view){ .ops = &ops, .crumb = "help" };
	for (const struct key *key = keys; key->request; key++)
		if (key->label && key->contexts & context)
			vec_push(&help->keys, key);
	return &help->view;
}
