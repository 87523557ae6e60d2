/* What the options about call stacks mean. */
#include "cli/option_values.h"

#include <unistd.h>

#include "base/parse.h"

static struct error *set_size(struct stack_setting *stacks, const char *word)
{
	uint64_t size;

	if (!parse_unsigned(word, &size) || size < 8 || size > LARGEST_STACK_COPY + 8)
		return error_usage("the size after dwarf is bytes, from 8 to %d; not '%s'",
				   LARGEST_STACK_COPY, word);
	stacks->copy_size = (uint32_t)MIN((size + 7) / 8 * 8, LARGEST_STACK_COPY);
	stacks->size_is_given = true;
	return NULL;
}

static struct error *set_threshold(struct call_graph_style *style, const char *word, bool is_second)
{
	double number;

	if (!option_parse_real(word, &number, "%"))
		return error_usage(
			"a call graph is fp or dwarf[,SIZE], then graph, fractal or none, a "
			"percentage, and caller or callee; not '%s'",
			word);
	if (is_second)
		return error_usage(
			"perf's limit on a call graph's lines, here %s, is not supported", word);
	if (number < 0 || number > 100)
		return error_usage("a call graph's threshold is from 0 to 100 percent; not '%s'",
				   word);
	style->threshold = number;
	return NULL;
}

static struct error *apply_to_style(struct call_graph_style *style, const char *word,
				    bool *has_threshold)
{
	if (strcasecmp(word, "graph") == 0 || strcasecmp(word, "fractal") == 0)
		style->relative = strcasecmp(word, "fractal") == 0;
	else if (strcasecmp(word, "caller") == 0 || strcasecmp(word, "callee") == 0)
		style->from_caller = strcasecmp(word, "caller") == 0;
	else if (strcasecmp(word, "none") == 0)
		style->hidden = true;
	else if (strcasecmp(word, "flat") == 0 || strcasecmp(word, "folded") == 0)
		return error_usage("for a stack on each line, give --format folded");
	else if (strcasecmp(word, "function") != 0 && strcasecmp(word, "percent") != 0)
		return set_threshold(style, word, TAKE_OR(*has_threshold, true));
	return NULL;
}

static struct error *apply_word(struct options *options, const char *word, const char *before,
				bool *has_threshold)
{
	uint64_t depth;
	double number;

	if (strcasecmp(word, "fp") == 0 || strcasecmp(word, "dwarf") == 0) {
		options->stacks.mode = strcasecmp(word, "fp") == 0 ? STACKS_FP : STACKS_DWARF;
		return NULL;
	}
	if (strcasecmp(word, "lbr") == 0)
		return error_usage(
			"perf's call graphs from LBR are not supported; use dwarf or fp");
	if (strcasecmp(before, "dwarf") == 0 && option_parse_real(word, &number, "%"))
		return set_size(&options->stacks, word);
	if (strcasecmp(before, "fp") == 0 && parse_unsigned(word, &depth) && depth)
		return error_usage(
			"perf's limit on the depth after fp is not supported; a threshold "
			"is written %s%%",
			word);
	if (options->command == COMMAND_RECORD)
		return error_usage("record's call graph is fp or dwarf[,SIZE]; not '%s'", word);
	return apply_to_style(&options->style.call_graph, word, has_threshold);
}

struct error *stack_options_parse(struct options *options, const char *text)
{
	struct error *error = NULL;
	string_vec words = { 0 };
	bool has_threshold = false;

	if (!options->stacks.mode)
		options->stacks.mode = STACKS_DWARF;
	parse_list(text, &words);
	vec_foreach(word, &words)
		if (!error)
			error = apply_word(options, *word, word == words.items ? "" : word[-1],
					   &has_threshold);
	string_vec_deinit(&words);
	return error;
}

/* As in perf report, what is to be printed may follow as a word of its own. */
static struct error *set_stacks(struct options *options, const char *argument)
{
	(void)argument;
	options->follows_g = true;
	return stack_options_parse(options, "");
}

SETTER(set_children, style.children, CHILDREN_FIRST)
SETTER(set_no_children, style.children, CHILDREN_NOT)
SETTER(set_inlined, style.inlined, true)

/* clang-format off */
const struct option_spec stack_option_specs[] = {
	{ "stacks", 'g', NULL, COMMAND_MONITOR | COMMAND_RECORD, set_stacks,
	  "collect call stacks; no frame pointers needed" },
	{ "stacks", 'g', NULL, COMMAND_REPORT, set_stacks, NULL },
	{ "call-graph", 0, "HOW", COMMAND_MONITOR, stack_options_parse,
	  "fp or dwarf[,SIZE]; in text, as graph,0.5,caller" },
	{ "call-graph", 0, "HOW", COMMAND_RECORD, stack_options_parse, "fp or dwarf[,SIZE]" },
	{ "call-graph", 0, "HOW", COMMAND_REPORT, stack_options_parse, "none, or as graph,0.5,caller; also after -g" },
	{ "children", 0, NULL, TABLE_COMMANDS, set_children, "order by the time with what a row calls" },
	{ "no-children", 0, NULL, TABLE_COMMANDS, set_no_children, "leave out that column" },
	{ "inline", 0, NULL, TABLE_COMMANDS, set_inlined, "give inlined calls frames of their own" },
	{ NULL, 0, NULL, 0, NULL, NULL },
};
/* clang-format on */

struct error *stack_options_complete(struct options *options)
{
	const struct style *style = &options->style;
	bool is_export = format_is_of_stacks(style->format);

	if (options->off_cpu && !options->stacks.mode)
		options->style.call_graph.hidden =
			!style->inlined && style->children != CHILDREN_FIRST;
	else if (options->files.input ||
		 (!options->stacks.mode &&
		  (is_export || style->children == CHILDREN_FIRST || style->inlined ||
		   columns_fields(&style->columns) & FIELD(OWN))))
		options->stacks.mode = STACKS_DWARF;
	if (is_export && (options->events.count > 1 || style->metrics.count))
		return error_usage("folded stacks, SVG and pprof are of one event; give only one");
	if (style->format == FORMAT_PPROF && isatty(STDOUT_FILENO))
		return error_usage("pprof's format is binary; send it to a file: > profile.pb.gz");
	return NULL;
}
