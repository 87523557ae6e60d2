/* What the options about history, baselines and waiting mean. */
#include "cli/option_values.h"

#define LEAST_HISTORY (64u << 10)

static struct error *set_history(struct options *options, const char *text)
{
	double bytes;

	if (!option_parse_size(text, 1 << 20, &bytes) || bytes < LEAST_HISTORY ||
	    bytes > (double)(SIZE_MAX / 2))
		return error_usage(
			"--history takes a size from 64K up, such as 200M or 1G; not '%s'", text);
	options->history = (size_t)bytes;
	return NULL;
}

static struct error *set_compare(struct options *options, const char *text)
{
	if (!option_is_word(text, "totals") && !option_is_word(text, "rates"))
		return error_usage("--compare takes totals or rates; not '%s'", text);
	options->compare = option_is_word(text, "totals") ? COMPARE_TOTALS : COMPARE_RATES;
	return NULL;
}

SETTER(set_off_cpu, off_cpu, true)
SETTER(set_idle, style.idle_waits, true)
SETTER(set_baseline, baseline, argument)

/* clang-format off */
const struct option_spec time_option_specs[] = {
	{ "off-cpu", 0, NULL, COMMAND_MONITOR, set_off_cpu, "rank by time spent waiting, not running" },
	{ "idle", 0, NULL, COMMAND_MONITOR, set_idle, "with it, count threads that only sleep too" },
	{ "history", 0, "SIZE", TABLE_COMMANDS, set_history, "memory for the past; more keeps more detail" },
	{ "baseline", 0, "FILE", TABLE_COMMANDS, set_baseline, "show the change from this recording" },
	{ "compare", 0, "HOW", TABLE_COMMANDS, set_compare, "with it: totals of a job, or rates a second" },
	{ NULL, 0, NULL, 0, NULL, NULL },
};
/* clang-format on */

struct error *time_options_complete(const struct options *options)
{
	const struct style *style = &options->style;

	if (options->off_cpu && (options->memory || style->metrics.count || options->events.count ||
				 style->hide_kernel || style->hide_user))
		return error_usage("--off-cpu is an event of its own; leave out -e, -K, -U, --mem "
				   "and --metrics");
	if (!options->off_cpu && columns_fields(&style->columns) & FIELD(LOCK))
		return error_usage("only waits have a lock to sort by; give --off-cpu");
	if (options->stacks.mode == STACKS_FP && columns_fields(&style->columns) & FIELD(LOCK))
		return error_usage(
			"a lock is known from copied registers; leave out --call-graph fp");
	if (!options->baseline)
		return options->compare ? error_usage("--compare needs a --baseline") : NULL;
	if (style->format == FORMAT_FOLDED || style->format == FORMAT_PPROF)
		return error_usage("--baseline works on the screen and in text, json, csv and svg");
	if (style->names.pids.count || style->names.tids.count)
		return error_usage(
			"a baseline has other ids than --pid and --tid; pick with --comms");
	if (options->files.input && strcmp(options->baseline, "-") == 0 &&
	    strcmp(options->files.input, "-") == 0)
		return error_usage("only one of --baseline and -i can be standard input");
	return NULL;
}
