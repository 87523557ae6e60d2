/*
 * The flame graph, hanging from the top. Boxes are in the order of their names and coloured by
 * them, so that they stay where and what they are while the widths change.
 */
#include "base/text.h"
#include "output/changes.h"
#include "output/shorten.h"
#include "ui/graph_view.h"

#define WHEEL_LEVELS 3

struct box {
	uint32_t node;
	int depth, left, right;
	char *name;
	bool is_above_zoom;
};

struct flame_view {
	struct view view;
	struct tally tally;
	struct comparison comparison;
	VEC(struct box) boxes; /* a parent before its children, and those from the left */
	VEC(uint64_t) zooms;   /* the keys of nodes; the last is in force */
	uint64_t followed;     /* the selected node's key */
	size_t selected;
	int width, height, top;
	char *search;
	uint64_t matched; /* the period of the stacks that have a match */
};

static struct flame_view *flame_of(struct view *view)
{
	return CONTAINER_OF(view, struct flame_view, view);
}

static const struct node *node_of(const struct flame_view *flame, const struct box *box)
{
	return &flame->tally.graph.nodes.items[box->node];
}

static const struct box *selected_box(const struct flame_view *flame)
{
	return flame->boxes.count ? &flame->boxes.items[flame->selected] : NULL;
}

static uint32_t zoomed_node(const struct flame_view *flame)
{
	const struct graph *graph = &flame->tally.graph;

	for (size_t i = flame->zooms.count; i-- > 0;)
		if (graph_find(graph, flame->zooms.items[i]) != NO_NODE)
			return graph_find(graph, flame->zooms.items[i]);
	return graph_find_root(graph, ROOT_ALL);
}

static int compare_boxes(const void *left, const void *right)
{
	const struct box *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : COMPARE(a->node, b->node);
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than a stack */
static void add_below(struct flame_view *flame, uint32_t parent, int depth, double left,
		      double scale)
{
	const struct node *nodes = flame->tally.graph.nodes.items;
	VEC(struct box) children = { 0 };

	for (uint32_t at = nodes[parent].first_child; at != NO_NODE; at = nodes[at].next_sibling)
		if (nodes[at].samples && (double)nodes[at].period * scale >= 0.5)
			vec_push(&children,
				 { .node = at, .depth = depth, .name = node_name(&nodes[at]) });
	vec_sort(&children, compare_boxes);
	vec_foreach(box, &children) {
		double right = left + (double)nodes[box->node].period * scale;

		box->left = (int)lround(left);
		box->right = (int)lround(right);
		if (box->right > box->left) {
			vec_push(&flame->boxes, *box);
			add_below(flame, box->node, depth + 1, left, scale);
		} else {
			free(box->name);
		}
		left = right;
	}
	vec_deinit(&children);
}

static void add_with_ancestors(struct flame_view *flame, uint32_t index, bool is_above_zoom)
{
	const struct node *node = &flame->tally.graph.nodes.items[index];

	if (node->parent != NO_NODE)
		add_with_ancestors(flame, node->parent, true);
	vec_push(&flame->boxes, { index, (int)flame->boxes.count, 0, flame->width, node_name(node),
				  is_above_zoom });
}

static uint64_t sum_matches(const struct flame_view *flame, uint32_t index, struct hash *verdicts)
{
	const struct node *nodes = flame->tally.graph.nodes.items, *node = &nodes[index];
	uint64_t key = node_function(node) ? node->function->key : node->key, sum = 0;

	if (hash_get_index(verdicts, key) == HASH_NO_INDEX) {
		AUTO_FREE char *name = node_name(node);

		hash_set_index(verdicts, key,
			       node->kind != NODE_ROOT && strcasestr(name, flame->search));
	}
	if (hash_get_index(verdicts, key))
		return node->period;
	for (uint32_t at = node->first_child; at != NO_NODE; at = nodes[at].next_sibling)
		sum += nodes[at].samples ? sum_matches(flame, at, verdicts) : 0;
	return sum;
}
/* NOLINTEND(misc-no-recursion) */

static void clear_boxes(struct flame_view *flame)
{
	vec_foreach(box, &flame->boxes)
		free(box->name);
	flame->boxes.count = 0;
}

/* If the selected node has no box now, the nearest that it is under stands in. */
static void find_selection(struct flame_view *flame)
{
	const struct graph *graph = &flame->tally.graph;

	flame->selected = 0;
	for (uint32_t node = graph_find(graph, flame->followed); node != NO_NODE;
	     node = graph->nodes.items[node].parent) {
		for (size_t i = 0; i < flame->boxes.count; i++) {
			if (flame->boxes.items[i].node == node) {
				flame->selected = i;
				return;
			}
		}
	}
}

static void lay_out(struct flame_view *flame)
{
	uint32_t zoomed = zoomed_node(flame);
	struct hash verdicts = { 0 };

	clear_boxes(flame);
	if (zoomed == NO_NODE)
		return;
	add_with_ancestors(flame, zoomed, false);
	add_below(flame, zoomed, (int)flame->boxes.count, 0,
		  flame->width / (double)MAX(flame->tally.graph.nodes.items[zoomed].period, 1));
	find_selection(flame);
	flame->matched = flame->search ? sum_matches(flame, zoomed, &verdicts) : 0;
	hash_deinit(&verdicts);
}

static void recount(struct view *view, struct app *app)
{
	struct flame_view *flame = flame_of(view);

	graph_view_count(app, &flame->tally, (struct graph_request){ .kind = GRAPH_ALL });
	comparison_update(&flame->comparison, app->baseline, app->profile, &flame->tally);
	flame->width = app->canvas.width;
	lay_out(flame);
}

static bool matches(const struct flame_view *flame, const struct box *box)
{
	return flame->search && box->depth && strcasestr(box->name, flame->search);
}

static int grade_of(const struct flame_view *flame, const struct box *box)
{
	return flame->comparison.baseline
		       ? change_grade(comparison_of_node(&flame->comparison, node_of(flame, box)))
		       : 0;
}

static enum role role_of(const struct flame_view *flame, const struct box *box)
{
	enum role kind = graph_view_role(node_of(flame, box));
	unsigned shade = (unsigned)(hash_string(0, box->name) % FLAME_SHADES);
	int grade = grade_of(flame, box);

	if (box == selected_box(flame))
		return ROLE_FLAME_CURSOR;
	if (matches(flame, box))
		return ROLE_FLAME_MATCH;
	if (grade)
		return (enum role)(ROLE_FLAME_MORE + grade - (grade > 0));
	if (kind == ROLE_DIM || box->is_above_zoom || flame->comparison.baseline)
		return ROLE_FLAME_OTHER;
	return (kind == ROLE_KERNEL ? ROLE_FLAME_KERNEL
		: kind == ROLE_JIT  ? ROLE_FLAME_JIT
				    : ROLE_FLAME_USER) +
	       shade;
}

static void draw_box(const struct flame_view *flame, struct app *app, const struct box *box, int y)
{
	struct line *line = app_line(app, y);
	int room = box->right - box->left - 1;
	int grade = grade_of(flame, box);
	enum role role = role_of(flame, box);
	AUTO_FREE char *shorter = room > 1 ? name_shorten(box->name, room, true) : xstrdup("");

	line_put_cell(line, ROLE_PLAIN, "", box->left - app_column(app, y));
	line_put(line, role, grade ? grade > 0 ? "+" : "-" : app->canvas.unicode ? "▏" : "|");
	line_put_cell(line, role, shorter, room);
	vec_push(&app->hotspots, { y, box->left, box->right,
				   box == selected_box(flame) ? REQUEST_ENTER : REQUEST_CLICK_ROW,
				   (size_t)(box - flame->boxes.items) });
}

static void describe(const struct flame_view *flame, struct app *app, int hidden_levels)
{
	const struct node *node = node_of(flame, selected_box(flame));
	const struct tally *tally = &flame->tally;

	if (flame->search) {
		line_add(&app->status, ROLE_MATCH, " /%s %.1f%% ", flame->search,
			 tally_share(tally, flame->matched));
		line_add(&app->prompt.result, ROLE_STRONG, "  %.1f%%",
			 tally_share(tally, flame->matched));
	}
	line_add(&app->status, ROLE_PLAIN, " %.1f%%", tally_share(tally, node->period));
	if (flame->comparison.baseline) {
		line_put(&app->status, ROLE_PLAIN, "  ");
		change_put(&app->status, &flame->comparison,
			   comparison_of_node(&flame->comparison, node));
	} else {
		line_add(&app->status, ROLE_DIM, " (self %.1f%%)",
			 tally_share(tally, node->self_period));
	}
	if (app->baseline && !flame->comparison.baseline)
		line_put(&app->status, ROLE_WARNING, " The baseline has no stacks of this event.");
	graph_view_describe(app, node);
	if (hidden_levels > 0)
		line_add(&app->status, ROLE_WARNING, "  ↓ %d more", hidden_levels);
}

static void draw(struct view *view, struct app *app, struct area area)
{
	struct flame_view *flame = flame_of(view);
	int deepest = 0;

	if (TAKE_OR(flame->width, app->canvas.width) != app->canvas.width)
		lay_out(flame);
	if (!flame->boxes.count) {
		graph_view_explain_empty(app, &flame->tally, area.top);
		return;
	}
	vec_foreach(box, &flame->boxes)
		deepest = MAX(deepest, box->depth);

	/* Some levels below the selection stay in view. */
	int depth = selected_box(flame)->depth, wanted = MIN(depth + area.height / 2, deepest);

	flame->height = area.height;
	flame->top = MAX(MIN(flame->top, MIN(depth, deepest + 1 - area.height)),
			 wanted + 1 - area.height);
	flame->top = MAX(flame->top, 0);
	vec_foreach(box, &flame->boxes)
		if (box->depth >= flame->top && box->depth < flame->top + area.height)
			draw_box(flame, app, box, area.top + box->depth - flame->top);
	describe(flame, app, deepest + 1 - flame->top - area.height);
}

static size_t step_vertically(const struct flame_view *flame, size_t from, bool down)
{
	const struct box *boxes = flame->boxes.items;
	size_t best = from;

	for (size_t i = 0; i < flame->boxes.count; i++) {
		const struct node *node = node_of(flame, &boxes[i]);

		if (down ? node->parent == boxes[from].node &&
				    (best == from ||
				     node->period > node_of(flame, &boxes[best])->period)
			 : node_of(flame, &boxes[from])->parent == boxes[i].node)
			best = i;
	}
	return best;
}

/* To the next box of its level or, with `matching`, the next that matches. */
static size_t step_along(const struct flame_view *flame, bool forward, bool matching)
{
	size_t count = flame->boxes.count;

	for (size_t i = 1; i < count; i++) {
		size_t at = (flame->selected + (forward ? i : count - i)) % count;
		const struct box *box = &flame->boxes.items[at];

		if (matching ? matches(flame, box) : box->depth == selected_box(flame)->depth)
			return at;
	}
	return flame->selected;
}

/* Downwards is positive. */
static int levels_for(const struct flame_view *flame, enum request request)
{
	const struct {
		enum request up, down;
		int levels;
	} moves[] = { { REQUEST_UP, REQUEST_DOWN, 1 },
		      { REQUEST_WHEEL_UP, REQUEST_WHEEL_DOWN, WHEEL_LEVELS },
		      { REQUEST_PAGE_UP, REQUEST_PAGE_DOWN, MAX(flame->height - 1, 1) },
		      { REQUEST_HOME, REQUEST_END, INT16_MAX } };

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++)
		if (request == moves[i].up || request == moves[i].down)
			return request == moves[i].up ? -moves[i].levels : moves[i].levels;
	return 0;
}

static bool move(struct flame_view *flame, enum request request, size_t number)
{
	int levels = levels_for(flame, request);

	if (request == REQUEST_LEFT || request == REQUEST_RIGHT)
		flame->selected = step_along(flame, request == REQUEST_RIGHT, false);
	else if (request == REQUEST_NEXT_MATCH || request == REQUEST_PREVIOUS_MATCH)
		flame->selected = step_along(flame, request == REQUEST_NEXT_MATCH, true);
	else if (request == REQUEST_CLICK_ROW)
		flame->selected = MIN(number, flame->boxes.count - 1);
	else if (!levels)
		return false;
	for (int i = 0; i < abs(levels); i++)
		if (TAKE_OR(flame->selected, step_vertically(flame, flame->selected, levels > 0)) ==
		    flame->selected)
			break;
	flame->followed = node_of(flame, selected_box(flame))->key;
	return true;
}

static enum outcome handle(struct view *view, struct app *app, enum request request, size_t number)
{
	struct flame_view *flame = flame_of(view);
	const struct box *box = selected_box(flame);

	if (request == REQUEST_FLAME ||
	    (request == REQUEST_BACK && !flame->zooms.count && !flame->search))
		return OUTCOME_CLOSE;
	if (request == REQUEST_SEARCH)
		app_prompt(app, "Search:", flame->search ? flame->search : "");
	else if (request == REQUEST_BACK && flame->zooms.count)
		flame->zooms.count--;
	else if (request == REQUEST_BACK)
		REPLACE(flame->search, NULL);
	else if (request == REQUEST_ENTER && box && box->node != zoomed_node(flame))
		vec_push(&flame->zooms, node_of(flame, box)->key);
	else if (!box || !move(flame, request, number))
		return graph_view_handle(app, &flame->tally, box ? node_of(flame, box) : NULL,
					 request);
	app_hold_still(app);
	lay_out(flame);
	return OUTCOME_DRAW;
}

static enum outcome typed(struct view *view, struct app *app, const char *text)
{
	struct flame_view *flame = flame_of(view);
	AUTO_FREE char *clean = text_clean(text);
	const char *wanted = text_trim(clean);

	(void)app;
	REPLACE(flame->search, *wanted ? xstrdup(wanted) : NULL);
	lay_out(flame);
	return OUTCOME_DRAW;
}

static void destroy(struct view *view, struct app *app)
{
	struct flame_view *flame = flame_of(view);

	clear_boxes(flame);
	comparison_deinit(&flame->comparison);
	tally_deinit(&flame->tally, app->profile);
	vec_deinit(&flame->boxes);
	vec_deinit(&flame->zooms);
	free(flame->search);
	free(flame);
}

struct view *flame_view_create(void)
{
	static const struct view_ops ops = { IN_FLAME, recount, draw, handle, typed, destroy };
	struct flame_view *flame = NEW(struct flame_view);

	flame->view = (struct view){ .ops = &ops, .crumb = "flame graph", .tally = &flame->tally };
	return &flame->view;
}
