/*
 * The file has the graph twice: the wider boxes as a picture, which needs no script, and many more
 * as two compact tables, from which svg.js draws the same picture at any zoom. Names are only ever
 * the text of an element, never an attribute or a part of the script.
 */
#include "output/svg.h"

#include <inttypes.h>
#include <limits.h>

#include "base/text.h"
#include "output/caption.h"
#include "output/changes.h"

/* Pixels. */
#define ROW 17
#define HEADER_LINE 20
#define CHARACTER 7.3
#define USUAL_WIDTH 1200

#define LONGEST_TOOLTIP 200 /* columns of a name, in the picture */

/* Boxes under one part in so many are left out, and wider ones too if that leaves too many. */
struct limit {
	uint64_t parts;
	size_t most_boxes;
};

static const struct limit picture_limit = { 1000, 4000 }, table_limit = { 10000, 50000 };

/* The build makes it from svg.js. */
extern const char svg_script[];

/* What the boxes of one function or command have in common. */
struct label {
	char *name;
	const char *object;
	unsigned colour;
	uint64_t period;     /* of all its boxes that are not below another of them */
	unsigned open;	     /* how many of them a walk is below */
	struct label *first; /* where change has split a function's boxes; it has `open` for all */
	size_t row;	     /* in the table */
};

struct box {
	const struct node *node;
	const struct label *label;
	unsigned depth;
	uint64_t left, gap; /* from the graph's edge; from the box before it or its parent's edge */
};

struct flame {
	const struct tally *tally;
	struct comparison comparison;
	const struct node *root;
	struct hash label_index;
	VEC(struct label *) labels;
	VEC(struct box) boxes;		    /* each before those below it */
	uint64_t least_drawn, least_listed; /* periods */
	bool is_partial;
	FILE *out;
};

static const unsigned change_colours[] = { 0x6fa8f5, 0xb9d5fa, 0xe0e0e0, 0xfac0b8, 0xf5786a };

/* Between two colours, by name: amber as on the screen, red for the kernel and green for JIT. */
static unsigned choose_colour(const struct function *function, const char *name)
{
	static const unsigned user[] = { 0xf5ae45, 0xffe27d }, kernel[] = { 0xf07a6e, 0xffb0a0 },
			      jit[] = { 0x6cc47c, 0xbce68f }, other[] = { 0xc4c4c4, 0xdedede };
	const unsigned *ends = !function			      ? other
			       : function->object->in_kernel	      ? kernel
			       : function->object->kind == OBJECT_JIT ? jit
								      : user;
	unsigned weight = hash_string(0, name) & 0xff, colour = 0;

	for (unsigned shift = 0; shift < 24; shift += 8) {
		unsigned from = ends[0] >> shift & 0xff, to = ends[1] >> shift & 0xff;

		colour |= (from * (0xff - weight) + to * weight) / 0xff << shift;
	}
	return colour;
}

static struct label *label_of(struct flame *flame, const struct node *node)
{
	const struct function *function = node_function(node);
	uint64_t key = hash_mix(node->kind, function ? function->key : 0);

	if (node->kind == NODE_COMMAND)
		key = hash_string(key, node->comm);

	struct label *first = hash_get(&flame->label_index, key);
	bool compares = flame->comparison.baseline;
	int grade = compares ? change_grade(comparison_of_node(&flame->comparison, node)) : 0;
	uint64_t own_key = compares ? hash_mix(key, (uint64_t)grade + 3) : key;
	struct label *label = hash_get(&flame->label_index, own_key);

	if (label)
		return label;
	label = NEW(struct label);
	label->first = first ? first : label;
	label->name = node_name(node);
	label->object = function ? function->object->name : "";
	label->colour = compares ? change_colours[grade + 2] : choose_colour(function, label->name);
	hash_set(&flame->label_index, key, label->first);
	hash_set(&flame->label_index, own_key, label);
	vec_push(&flame->labels, label);
	return label;
}

static uint64_t least_period(const struct flame *flame, struct limit limit)
{
	uint64_t whole = flame->root->period;

	for (uint64_t least = (whole - 1) / limit.parts + 1;; least += least / 2 + 1) {
		size_t count = 0;

		if (least >= whole)
			return whole;
		vec_foreach(node, &flame->tally->graph.nodes)
			count += node->period >= least;
		if (count <= limit.most_boxes)
			return least;
	}
}

static int compare_boxes(const void *left, const void *right)
{
	const struct label *a = ((const struct box *)left)->label;
	const struct label *b = ((const struct box *)right)->label;
	int order = strcmp(a->name, b->name);

	return order ? order : strcmp(a->object, b->object);
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than a stack */
static void sum_labels(struct flame *flame, const struct node *node)
{
	const struct node *nodes = flame->tally->graph.nodes.items;
	struct label *label = label_of(flame, node);

	if (!label->first->open++)
		label->period += node->period;
	for (uint32_t at = node->first_child; at != NO_NODE; at = nodes[at].next_sibling)
		if (nodes[at].samples)
			sum_labels(flame, &nodes[at]);
	label->first->open--;
}

static void lay_out(struct flame *flame, struct box box)
{
	const struct node *nodes = flame->tally->graph.nodes.items;
	VEC(struct box) children = { 0 };
	uint64_t left = box.left, gap = 0;

	vec_push(&flame->boxes, box);
	for (uint32_t at = box.node->first_child; at != NO_NODE; at = nodes[at].next_sibling)
		if (nodes[at].samples)
			vec_push(&children,
				 { .node = &nodes[at], .label = label_of(flame, &nodes[at]) });
	vec_sort(&children, compare_boxes);
	vec_foreach(child, &children) {
		if (child->node->period >= flame->least_listed) {
			lay_out(flame, (struct box){ child->node, child->label, box.depth + 1, left,
						     TAKE_OR(gap, 0) });
		} else {
			gap += child->node->period;
			flame->is_partial = true;
		}
		left += child->node->period;
	}
	vec_deinit(&children);
}
/* NOLINTEND(misc-no-recursion) */

/* Prints clean text as XML, cut with an ellipsis to that many columns. */
static void print_cut(const char *text, int columns, FILE *out)
{
	bool is_cut = columns < INT_MAX && text_width(text) > columns;
	const char *start = text;

	for (wchar_t character; (character = text_next(&text)); start = text) {
		if (is_cut && (columns -= text_char_width(character)) < 1)
			break;
		if (character == '<' || character == '>' || character == '&')
			fputs(character == '<' ? "&lt;" : character == '>' ? "&gt;" : "&amp;", out);
		/* XML 1.0 has no way to write these, so they are spelled as invalid bytes are. */
		else if (character == 0xfffe || character == 0xffff)
			fprintf(out, "\\xef\\xbf\\x%02x", (unsigned char)start[2]);
		else
			fwrite(start, 1, (size_t)(text - start), out);
	}
	fputs(is_cut ? "…" : "", out);
}

static void print_text(const char *text, FILE *out)
{
	print_cut(text, INT_MAX, out);
}

static double width_of(const struct flame *flame, uint64_t period)
{
	return 100 * (double)period / (double)flame->root->period;
}

static uint64_t count_of(const struct flame *flame, const struct node *node)
{
	return flame->tally->is_waits ? (node->period + MILLISECOND / 2) / MILLISECOND
				      : node->samples;
}

static const char *unit_of(const struct flame *flame)
{
	return flame->tally->is_waits ? "millisecond" : "sample";
}

/* Each box is an <svg>, which clips its label in a window that is narrower than the usual. */
static void print_box(const struct flame *flame, const struct box *box)
{
	const struct label *label = box->label;
	double width = width_of(flame, box->node->period);
	int columns = (int)((width * USUAL_WIDTH / 100 - 6) / CHARACTER);
	FILE *out = flame->out;

	fprintf(out, "<svg x=\"%.3f%%\" y=\"%u\" width=\"%.3f%%\" height=\"%d\"><title>",
		width_of(flame, box->left), box->depth * ROW, width, ROW);
	print_cut(label->name, LONGEST_TOOLTIP, out);
	fputs(*label->object ? " in " : "", out);
	print_text(label->object, out);
	fprintf(out, ": %" PRIu64 " %s%s, %.2f%%</title>", count_of(flame, box->node),
		unit_of(flame), count_of(flame, box->node) == 1 ? "" : "s",
		tally_share(flame->tally, box->node->period));
	fprintf(out, "<rect width=\"100%%\" height=\"%d\" fill=\"#%06x\"/>", ROW, label->colour);
	if (columns >= 3) {
		fputs("<text x=\"3\" y=\"13\">", out);
		print_cut(label->name, columns, out);
		fputs("</text>", out);
	}
	fputs("</svg>\n", out);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b)
		a = TAKE_OR(b, a % b);
	return a;
}

/*
 * A label is "colour, period, object, name" with tabs, which clean text lacks. A box is "depth
 * label samples period gap", without a gap of 0 and then without a period that equals the samples.
 */
static void print_tables(const struct flame *flame)
{
	uint64_t unit = flame->root->period;
	size_t rows = 0;
	FILE *out = flame->out;

	/* With a fixed period, this makes periods the same as samples. */
	vec_foreach(node, &flame->tally->graph.nodes)
		unit = common_divisor(node->period, unit);
	fputs("<metadata id=\"labels\">", out);
	vec_foreach(item, &flame->labels) {
		struct label *label = *item;

		if (label->period < flame->least_listed && !flame->comparison.baseline)
			continue;
		label->row = rows++;
		fprintf(out, "%06x\t%" PRIu64 "\t", label->colour, label->period / unit);
		print_text(label->object, out);
		fputc('\t', out);
		print_text(label->name, out);
		fputc('\n', out);
	}
	fprintf(out,
		"</metadata>\n<metadata id=\"boxes\" data-whole=\"%.17g\" data-partial=\"%s\" "
		"data-row=\"%d\" data-unit=\"%s\">",
		(double)flame->tally->period / (double)unit, flame->is_partial ? "yes" : "", ROW,
		unit_of(flame));
	vec_foreach(box, &flame->boxes) {
		uint64_t period = box->node->period / unit;

		fprintf(out, "%u %zu %" PRIu64, box->depth, box->label->row,
			count_of(flame, box->node));
		if (box->gap || period != count_of(flame, box->node))
			fprintf(out, " %" PRIu64, period);
		if (box->gap)
			fprintf(out, " %" PRIu64, box->gap / unit);
		fputc('\n', out);
	}
	fputs("</metadata>\n", out);
}

static void print_start(const char *title, size_t height, FILE *out)
{
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%zu\" "
		"font-family=\"monospace\" font-size=\"12\" style=\"background:#fff\">\n<title>",
		height);
	print_text(title, out);
	fputs("</title>\n<style>\n"
	      "#graph rect { stroke: #fff; stroke-width: 0.6 }\n"
	      "#graph text { pointer-events: none }\n"
	      "#graph .above rect { opacity: 0.45 }\n"
	      "#graph .match rect { fill: #e58cff }\n"
	      ".live #graph, #reset { cursor: pointer }\n"
	      ".live #graph svg:hover rect { stroke: #000; stroke-width: 2 }\n"
	      "#reset { fill: #0645ad; text-decoration: underline }\n"
	      "</style>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
	      out);
}

/* Below the caption is a line for the script's controls, and one that describes a box. */
static size_t header_height(const string_vec *caption)
{
	return (caption->count + 2) * HEADER_LINE + 6;
}

static void print_header(const string_vec *caption, const char *status, FILE *out)
{
	size_t y = 16;

	fprintf(out, "<g id=\"header\">\n<rect width=\"100%%\" height=\"%zu\" fill=\"#fff\"/>\n",
		header_height(caption));
	for (size_t i = 0; i < caption->count; i++, y += HEADER_LINE) {
		fprintf(out, "<text x=\"6\" y=\"%zu\"%s>", y, i ? "" : " font-weight=\"bold\"");
		print_text(caption->items[i], out);
		fputs("</text>\n", out);
	}
	fprintf(out,
		"<g id=\"controls\" transform=\"translate(6 %zu)\"/>\n"
		"<text id=\"status\" x=\"6\" y=\"%zu\">%s</text>\n</g>\n",
		y, y + HEADER_LINE + 2, status);
}

static void print_flame(struct flame *flame, string_vec *caption)
{
	size_t top, rows = 0;

	flame->least_listed = least_period(flame, table_limit);
	flame->least_drawn = least_period(flame, picture_limit);
	sum_labels(flame, flame->root);
	lay_out(flame, (struct box){ .node = flame->root, .label = label_of(flame, flame->root) });
	if (flame->is_partial)
		vec_push(caption, xasprintf("boxes under %.2g%% of the width are left out",
					    width_of(flame, flame->least_listed)));
	vec_foreach(box, &flame->boxes)
		if (box->node->period >= flame->least_drawn)
			rows = MAX(rows, box->depth + 1);
	top = header_height(caption);
	print_start(caption->items[0], top + (rows + 1) * ROW, flame->out);
	fprintf(flame->out, "<g id=\"graph\" transform=\"translate(0 %zu)\">\n", top);
	vec_foreach(box, &flame->boxes)
		if (box->node->period >= flame->least_drawn)
			print_box(flame, box);
	fputs("</g>\n", flame->out);
	print_header(
		caption,
		flame->comparison.baseline
			? "Callers are above. Red costs more than in the baseline, and blue less."
			: "Callers are above. Amber is user code, red kernel and green JIT.",
		flame->out);
	print_tables(flame);
	fprintf(flame->out, "<script><![CDATA[\n%s]]></script>\n", svg_script);
}

void svg_print(const struct session *session, struct tally *tally, FILE *out)
{
	uint32_t root = graph_find_root(&tally->graph, ROOT_ALL);
	struct flame flame = { .tally = tally,
			       .root = root == NO_NODE ? NULL : &tally->graph.nodes.items[root],
			       .out = out };
	string_vec caption = { 0 };

	caption_lines(session, tally, flame.root ? flame.root->samples : 0, &caption);
	comparison_update(&flame.comparison, session->baseline, session->profile, tally);
	if (flame.comparison.baseline)
		vec_push(&caption, xasprintf("against %s", session->baseline->label));
	if (flame.root && flame.root->period) {
		print_flame(&flame, &caption);
	} else {
		print_start(caption.items[0], header_height(&caption), out);
		print_header(&caption, "There are no samples to show.", out);
	}
	fputs("</svg>\n", out);
	vec_foreach(label, &flame.labels) {
		free((*label)->name);
		free(*label);
	}
	comparison_deinit(&flame.comparison);
	vec_deinit(&flame.labels);
	vec_deinit(&flame.boxes);
	hash_deinit(&flame.label_index);
	string_vec_deinit(&caption);
}
