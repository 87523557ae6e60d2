#include "ui/graph_view.h"

#include "output/shorten.h"

void graph_view_count(struct app *app, struct tally *tally, struct graph_request request)
{
	/* The filters that were typed judge each frame as a row of the list. */
	struct query query = app_query(app, 0);

	query.haste = &app->haste;
	query.graph = request;
	query.graph.inlined = app->inlined;
	query.graph.brief = true;
	tally_update(tally, app->profile, &app->slices, &query);
}

enum role graph_view_role(const struct node *node)
{
	const struct function *function = node_function(node);

	if (!function)
		return ROLE_DIM;
	return row_role(&(struct row){ .object = function->object });
}

void graph_view_describe(struct app *app, const struct node *node)
{
	const struct function *function = node_function(node);
	AUTO_FREE char *name = node_name(node);
	AUTO_FREE char *shorter = name_shorten(name, MAX(app->canvas.width - 40, 20), false);

	line_add(&app->status, ROLE_STRONG, " %s", shorter);
	if (function)
		line_add(&app->status, graph_view_role(node), "  %s", function->object->name);
	if (node->kind == NODE_CUT)
		line_put(&app->status, ROLE_WARNING, "  the callers from here on are not known");
}

void graph_view_explain_empty(struct app *app, const struct tally *tally, int y)
{
	line_add(app_line(app, y), ROLE_DIM, "  %s",
		 app->pinned && !tally->slices.count ? "There are no stacks from this time."
		 : !app_event(app)->stacks.mode	     ? "Stacks are not being collected; press g."
		 : tally->totals.duration < SECOND && !app->pinned && !app->session->recording
			 ? "Collecting stacks…"
			 : "No samples here in this window.");
}

enum outcome graph_view_handle(struct app *app, const struct tally *tally, const struct node *node,
			       enum request request)
{
	struct function *function = node ? function_outermost(node_function(node)) : NULL;

	if (request != REQUEST_ANNOTATE && request != REQUEST_CALLS)
		return OUTCOME_IGNORED;
	if (!function)
		app_warn(app, "That needs a function; move to one");
	else if (request == REQUEST_ANNOTATE)
		annotate_view_open(app, function, &tally->slices, NULL);
	else
		app_open(app, calls_view_create(node->function));
	return OUTCOME_DRAW;
}
