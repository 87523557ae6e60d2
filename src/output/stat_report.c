#include "output/stat_report.h"

#include <inttypes.h>

#include "base/text.h"
#include "output/formats.h"

#define NAME_WIDTH 32
#define WORDS_WIDTH 26

struct printer {
	const struct stats *stats;
	const struct stat_style *style;
	const struct stat_part *part;
	double time;
	FILE *out;
};

/* What follows the # of a line. */
struct remark {
	double value;
	const char *words; /* NULL if there is none */
	bool percent;
};

char *stat_event_name(const struct stat_style *style, const struct event *event, const char *name)
{
	bool limited = style->user_only && !event->attr.exclude_kernel && !event->needs_kernel &&
		       !event_is_tool(event);

	return xasprintf("%s%s", name, !limited ? "" : text_ends_with(name, "/") ? "u" : ":u");
}

static bool is_asked(const struct stats *stats, const struct metric *metric)
{
	vec_foreach(asked, &stats->asked)
		if (*asked == metric)
			return true;
	return false;
}

bool stat_shows_event(const struct stats *stats, const struct stat_part *part, size_t index)
{
	const struct event *event = &stats->plan.events.items[index];

	return !(event->for_metric && event_is_tool(event)) &&
	       (part->covers[index] || stats->problems[index]);
}

static size_t find_clock(const struct plan *plan)
{
	size_t index = 0;

	while (index < plan->events.count && !event_is_clock(&plan->events.items[index]))
		index++;
	return index;
}

/* The first metric that is about the event. Rates are given as perf gives them. */
static const struct planned_metric *metric_beside(const struct stats *stats, size_t index)
{
	if (index == find_clock(&stats->plan))
		return plan_find(&stats->plan, "cpus");
	vec_foreach(planned, &stats->plan.metrics)
		if (planned_subject(planned) == index && planned->metric->unit != UNIT_RATE &&
		    !metric_is_topdown(planned->metric))
			return planned;
	return NULL;
}

static struct remark remark_of(const struct printer *printer, const struct planned_metric *planned)
{
	double value = reading_metric(&printer->part->mean, &printer->stats->plan, planned);

	return (struct remark){ value, isnan(value) ? NULL : planned->metric->words,
				metric_is_percent(planned->metric) };
}

static struct remark remark_beside(const struct printer *printer, size_t index)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	const struct plan *plan = &printer->stats->plan;
	const struct planned_metric *planned = metric_beside(printer->stats, index);
	const double *values = printer->part->mean.values;
	size_t clock = find_clock(plan), unit = 0;

	if (planned)
		return remark_of(printer, planned);
	if (clock == plan->events.count || *plan->events.items[index].unit)
		return (struct remark){ 0 };

	double rate = values[index] / values[clock] * 1000;

	for (; rate >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		rate /= 1000;
	return (struct remark){ rate, isfinite(rate) ? units[unit] : NULL, false };
}

static char *spell_value(const struct printer *printer, size_t index)
{
	const struct event *event = &printer->stats->plan.events.items[index];
	double value = printer->part->mean.values[index];

	if (isnan(value))
		return xstrdup(printer->stats->problems[index] ? "<not supported>"
							       : "<not counted>");

	char *text = xasprintf("%.*f", event->scale == floor(event->scale) ? 0 : 2, value);

	for (size_t at = strcspn(text, ".");
	     at > 3 && !printer->style->separator && !printer->style->plain_numbers;) {
		at -= 3;
		REPLACE(text, xasprintf("%.*s,%s", (int)at, text, text + at));
	}
	return text;
}

static void print_prefix(const struct printer *printer)
{
	const char *separator = printer->style->separator;
	enum split split = printer->stats->split;
	bool has_cpus = split != SPLIT_NONE && split != SPLIT_CPU && split != SPLIT_THREAD;
	FILE *out = printer->out;

	if (!isnan(printer->time))
		fprintf(out, "%16.9f%s", printer->time, separator ? separator : " ");
	if (split && separator) {
		format_print_cell(printer->part->label, separator, out);
		fputs(separator, out);
	} else if (split) {
		fprintf(out, split == SPLIT_THREAD ? "%24s " : "%-12s", printer->part->label);
	}
	if (has_cpus)
		fprintf(out, "%*zu%s", separator ? 0 : 4, printer->part->cpus,
			separator ? separator : " ");
}

/* With an index past the events, only the remark. */
static void print_csv_line(const struct printer *printer, size_t index, struct remark remark)
{
	const struct stats *stats = printer->stats;
	const struct stat_style *style = printer->style;
	const char *gap = style->separator;
	FILE *out = printer->out;

	print_prefix(printer);
	if (index < stats->plan.events.count) {
		const struct event *event = &stats->plan.events.items[index];
		struct count count = printer->part->mean.counts[index];
		AUTO_FREE char *value = spell_value(printer, index);
		AUTO_FREE char *name = stat_event_name(style, event, event->typed);

		fprintf(out, "%s%s%s%s", value, gap, event->unit, gap);
		format_print_cell(name, gap, out);
		fputs(style->cgroups ? gap : "", out);
		format_print_cell(style->cgroups ? style->cgroups : "", gap, out);
		if (style->repeated)
			fprintf(out, "%s%.2f%%", gap,
				average_spread(&printer->part->averages[index]));
		fprintf(out, "%s%" PRIu64 "%s%.2f%s", gap, count.running / stats->elapsed.count,
			gap, 100 * count_coverage(count), gap);
	} else {
		for (int i = 0; i < 5 + !!style->cgroups + style->repeated; i++)
			fputs(gap, out);
	}
	if (remark.words)
		fprintf(out, "%.*f", remark.percent ? 2 : 3, remark.value);
	fprintf(out, "%s%s\n", gap, remark.words ? remark.words : "");
}

static void print_text_line(const struct printer *printer, size_t index, struct remark remark)
{
	const struct event *event = &printer->stats->plan.events.items[index];
	struct count count = printer->part->mean.counts[index];
	AUTO_FREE char *value = spell_value(printer, index);
	AUTO_FREE char *name = stat_event_name(printer->style, event, event->typed);
	AUTO_FREE char *text = xasprintf("%18s %-4s %-*s", value, event->unit, NAME_WIDTH, name);

	if (remark.words)
		REPLACE(text, xasprintf(remark.percent ? "%s # %7.2f%% %-*s" : "%s # %8.3f %-*s",
					text, remark.value, WORDS_WIDTH, remark.words));
	else
		REPLACE(text, xasprintf("%s%*s", text, WORDS_WIDTH + 12, ""));
	if (printer->style->repeated && !isnan(printer->part->mean.values[index]))
		REPLACE(text, xasprintf("%s ( +-%6.2f%% )", text,
					average_spread(&printer->part->averages[index])));
	if (count_coverage(count) < 1)
		REPLACE(text, xasprintf("%s (%.2f%%)", text, 100 * count_coverage(count)));

	size_t length = strlen(text);

	while (text[length - 1] == ' ')
		length--;
	print_prefix(printer);
	fprintf(printer->out, "%.*s\n", (int)length, text);
}

static void print_text_metric(const struct printer *printer, const struct planned_metric *planned,
			      bool is_bottleneck)
{
	const struct metric *metric = planned->metric;
	struct remark remark = remark_of(printer, planned);
	int indent = 2 * metric_depth(metric);
	FILE *out = printer->out;

	print_prefix(printer);
	if (remark.words)
		fprintf(out, "%18.*f", remark.percent ? 1 : 3, remark.value);
	else
		fprintf(out, "%18s", "<not counted>");
	fprintf(out, " %-4s %*s%-*s # %s", remark.percent ? "%" : "", indent, "",
		NAME_WIDTH - indent, metric->name,
		metric->unit == UNIT_SLOTS    ? "of slots"
		: metric->unit == UNIT_CYCLES ? "of cycles"
					      : metric->words);
	if (planned->only)
		fprintf(out, " on %s", planned->only->name);
	fprintf(out, "%s%s\n", reading_is_scaled(&printer->part->mean, planned) ? " (scaled)" : "",
		is_bottleneck ? "  <== bottleneck" : "");
}

static void print_part(const struct printer *printer)
{
	const struct stats *stats = printer->stats;
	const struct planned_metric *bottleneck =
		plan_bottleneck(&stats->plan, printer->part->mean.values);
	bool csv = printer->style->separator, alone = !stats->split && isnan(printer->time);
	bool any = false;

	for (size_t i = 0; i < stats->plan.events.count; i++)
		if (stat_shows_event(stats, printer->part, i))
			(csv ? print_csv_line : print_text_line)(printer, i,
								 remark_beside(printer, i));
	vec_foreach(planned, &stats->plan.metrics) {
		struct remark remark = remark_of(printer, planned);

		if (!is_asked(stats, planned->metric))
			continue;
		/* A program needs the name, not the words. */
		remark.words = remark.words ? planned->metric->name : NULL;
		if (!csv && alone && !TAKE_OR(any, true))
			fputc('\n', printer->out);
		if (!csv)
			print_text_metric(printer, planned, planned == bottleneck);
		else if (remark.words)
			print_csv_line(printer, SIZE_MAX, remark);
	}
	if (any && bottleneck)
		fprintf(printer->out, "\n %s\n", bottleneck->metric->meaning);
}

void stat_list_notes(const struct stats *stats, const struct stat_style *style, string_vec *notes)
{
	const struct plan *plan = &stats->plan;
	struct hash said = { 0 };
	bool starved = false, uncore = false;

	vec_foreach(note, &style->notes)
		vec_push(notes, xstrdup(*note));
	for (size_t i = 0; i < plan->events.count; i++) {
		const struct error *problem = stats->problems[i];
		size_t others = 0;

		vec_foreach(part, &stats->parts)
			starved |= count_never_ran(part->mean.counts[i]);
		uncore |= event_is_uncore(&plan->events.items[i]) && !problem;
		if (!problem || !hash_add(&said, hash_string(0, problem->message)))
			continue;
		for (size_t j = i + 1; j < plan->events.count; j++)
			others += stats->problems[j] &&
				  strcmp(stats->problems[j]->message, problem->message) == 0;

		AUTO_FREE char *more = others ? xasprintf(" and %zu more", others) : xstrdup("");

		vec_push(notes, xasprintf("%s%s: %s", plan->events.items[i].typed, more,
					  problem->message));
	}
	hash_deinit(&said);
	if (starved)
		vec_push(notes,
			 xstrdup("what is not counted never had a counter; run for longer, make "
				 "the group smaller, or: sudo sysctl kernel.nmi_watchdog=0"));
	if (uncore)
		vec_push(notes, xstrdup("events outside the cores count for the whole machine"));
}

static void print_ending(const struct stats *stats, const struct stat_style *style, FILE *out)
{
	double spread = average_spread(&stats->elapsed);

	if (style->repeated)
		fprintf(out, "\n%18.6f +- %.6f seconds time elapsed  ( +-%6.2f%% )\n",
			stats->elapsed.mean, stats->elapsed.mean * spread / 100, spread);
	else
		fprintf(out, "\n%18.9f seconds time elapsed\n", stats->elapsed.mean);
	if (stats->user.count)
		fprintf(out, "\n%18.9f seconds user\n%18.9f seconds sys\n", stats->user.mean,
			stats->system.mean);
	fputc('\n', out);
}

static void print_notes(const struct stats *stats, const struct stat_style *style, FILE *out)
{
	string_vec notes = { 0 };

	stat_list_notes(stats, style, &notes);
	format_print_notes(&notes, out);
	string_vec_deinit(&notes);
}

static bool has_run(const struct stats *stats, const struct stat_part *part)
{
	for (size_t i = 0; i < stats->plan.events.count; i++)
		if (part->mean.counts[i].enabled && !event_is_tool(&stats->plan.events.items[i]))
			return true;
	return false;
}

void stat_report_print(const struct stats *stats, const struct stat_style *style, double time,
		       bool first, FILE *out)
{
	bool text = !style->json && !style->separator, whole = isnan(time);

	if (text && whole) {
		fprintf(out, "\n Performance counter stats for '%s'", style->target);
		fprintf(out, style->repeated ? " (%zu runs):\n\n" : ":\n\n", stats->elapsed.count);
	} else if (text && first) {
		print_notes(stats, style, out);
	}
	vec_foreach(part, &stats->parts) {
		if (style->hide_idle && !has_run(stats, part))
			continue;
		if (style->json)
			stat_json_print(stats, style, part, time, out);
		else
			print_part(&(struct printer){ stats, style, part, time, out });
	}
	if (text && whole) {
		print_ending(stats, style, out);
		print_notes(stats, style, out);
	}
}
