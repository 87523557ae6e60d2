/* What the views of a call graph share. */
#pragma once

#include "output/call_graph.h"
#include "ui/app.h"

/* Brings the tally's graph up to the present window and zoom. */
void graph_view_count(struct app *app, struct tally *tally, struct graph_request request);
enum role graph_view_role(const struct node *node);
/* The node's name and object, in the status line. */
void graph_view_describe(struct app *app, const struct node *node);
void graph_view_explain_empty(struct app *app, const struct tally *tally, int y);
/* The keys that act on a node's function. The node may be NULL. */
enum outcome graph_view_handle(struct app *app, const struct tally *tally, const struct node *node,
			       enum request request);
