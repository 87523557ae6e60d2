/* What the options of stat alone mean. */
#include "cli/option_values.h"

#include "base/parse.h"

#define MOST_REPEATS 100000
#define SHORTEST_INTERVAL_MS 1

static struct error *set_interval(struct options *options, const char *text)
{
	double milliseconds;

	if (!option_parse_real(text, &milliseconds, "ms") || milliseconds < SHORTEST_INTERVAL_MS ||
	    milliseconds > 1e11)
		return error_usage("-I takes milliseconds, from 1 up, such as 1000; not '%s'",
				   text);
	options->stat.interval = (uint64_t)(milliseconds * (double)MILLISECOND);
	return NULL;
}

static struct error *set_repeats(struct options *options, const char *text)
{
	uint64_t *repeats = &options->stat.repeats;

	if (!parse_unsigned(text, repeats) || !*repeats || *repeats > MOST_REPEATS)
		return error_usage("-r takes a number of runs, from 1 to %d; not '%s'",
				   MOST_REPEATS, text);
	return NULL;
}

static struct error *set_separator(struct options *options, const char *text)
{
	options->stat.separator = strcmp(text, "\\t") == 0 ? "\t" : text;
	return *text ? NULL
		     : error_usage("-x takes what is to stand between the columns, such as ,");
}

static struct error *set_split(struct options *options, enum split split)
{
	if (options->stat.split && options->stat.split != split)
		return error_usage("give only one of -A, --per-core, --per-socket, --per-node and "
				   "--per-thread");
	options->stat.split = split;
	return NULL;
}

#define SPLITTER(function, split)                                                                  \
	static struct error *function(struct options *options, const char *argument)               \
	{                                                                                          \
		(void)argument;                                                                    \
		return set_split(options, split);                                                  \
	}

SPLITTER(set_per_cpu, SPLIT_CPU)
SPLITTER(set_per_core, SPLIT_CORE)
SPLITTER(set_per_socket, SPLIT_SOCKET)
SPLITTER(set_per_node, SPLIT_NODE)
SPLITTER(set_per_thread, SPLIT_THREAD)

static struct error *set_topdown(struct options *options, const char *argument)
{
	(void)argument;
	vec_push(&options->style.metrics, xstrdup("topdown"));
	return NULL;
}

static struct error *add_warnings(struct options *options, const char *text)
{
	return gate_add_limits(&options->stat.gate, "--warn-over", text, false);
}

static struct error *add_failures(struct options *options, const char *text)
{
	return gate_add_limits(&options->stat.gate, "--fail-over", text, true);
}

SETTER(add_detail, stat.detail, options->stat.detail + 1)
SETTER(set_output, stat.output, argument)
SETTER(set_append, stat.append, true)
SETTER(set_big_numbers, stat.plain_numbers, false)
SETTER(set_plain_numbers, stat.plain_numbers, true)
SETTER(set_baseline, stat.gate.path, argument)

/* clang-format off */
const struct option_spec stat_option_specs[] = {
	{ "topdown", 0, NULL, COMMAND_STAT, set_topdown, "the same as -M topdown" },
	{ "detailed", 'd', NULL, COMMAND_STAT, add_detail, "add cache events; up to three times" },
	{ "interval-print", 'I', "MS", COMMAND_STAT, set_interval, "print the counts of each interval" },
	{ "repeat", 'r', "N", COMMAND_STAT, set_repeats, "the mean and spread of N runs" },
	{ "no-aggr", 'A', NULL, COMMAND_STAT, set_per_cpu, "each CPU by itself" },
	{ "per-core", 0, NULL, COMMAND_STAT, set_per_core, "each core by itself" },
	{ "per-socket", 0, NULL, COMMAND_STAT, set_per_socket, "each socket by itself" },
	{ "per-node", 0, NULL, COMMAND_STAT, set_per_node, "each NUMA node by itself" },
	{ "per-thread", 0, NULL, COMMAND_STAT, set_per_thread, "each running thread by itself" },
	{ "field-separator", 'x', "S", COMMAND_STAT, set_separator, "print perf's CSV columns" },
	{ "output", 'o', "FILE", COMMAND_STAT, set_output, "print to this file" },
	{ "append", 0, NULL, COMMAND_STAT, set_append, "after what it holds" },
	{ "big-num", 'B', NULL, COMMAND_STAT, set_big_numbers, NULL },
	{ "no-big-num", 0, NULL, COMMAND_STAT, set_plain_numbers, "no commas between thousands" },
	{ "baseline", 0, "FILE", COMMAND_STAT, set_baseline, "a run saved as JSON, for the two limits below" },
	{ "warn-over", 0, "NAME=P", COMMAND_STAT, add_warnings, "warn if it is P percent above that" },
	{ "fail-over", 0, "NAME=P", COMMAND_STAT, add_failures, "the same, and exit with 1" },
	{ NULL, 0, NULL, 0, NULL, NULL },
};
/* clang-format on */

struct error *stat_options_check(const struct options *options)
{
	const struct stat_options *stat = &options->stat;

	if (stat->repeats > 1 && (!options->launch || stat->interval))
		return error_usage(stat->interval ? "-r and -I do not go together; give only one"
						  : "-r needs a command to repeat");
	if (stat->split == SPLIT_THREAD && options->launch && !options_have_target(options))
		return error_usage(
			"--per-thread needs threads that are running: give -p, -t or -a");
	if (stat->separator && options->style.format == FORMAT_JSON)
		return error_usage("-x and --format json do not go together; give only one");
	if (options->launch &&
	    (strcmp(options->launch[0], "record") == 0 ||
	     strcmp(options->launch[0], "report") == 0) &&
	    strcmp(options->launch[-1], "--") != 0)
		return error_usage(
			"perf's stat %s is not supported; save a run with --format json -o FILE",
			options->launch[0]);
	if (stat->append && !stat->output)
		return error_usage("--append needs a file: give -o");
	if (!stat->gate.path != !stat->gate.limits.count)
		return error_usage(stat->gate.path
					   ? "--baseline needs a limit: --fail-over instructions=5"
					   : "a limit needs a saved run: give --baseline FILE");
	if (stat->gate.path && (stat->interval || stat->split))
		return error_usage("--baseline compares whole runs; leave out -I, -A and --per-*");
	return NULL;
}
