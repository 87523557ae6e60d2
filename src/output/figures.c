#include "output/figures.h"

#include "base/text.h"
#include "output/changes.h"

/* A value's likely error, as a share of the value or of what is notable for its metric. */
#define ROUGH_ERROR 0.15
#define USELESS_ERROR 0.5
#define WIDEST_TITLE 16

static const struct figure changes[] = {
	{ .title = "Change", .kind = FIGURE_CHANGE },
	{ .title = "Before", .kind = FIGURE_BEFORE },
	{ .title = "Now", .kind = FIGURE_NOW },
	{ .title = "Share", .kind = FIGURE_SHARE_CHANGE },
};

static const struct figure states[] = {
	{ "Run", STATE_RUNNING, .kind = FIGURE_STATE },
	{ "Runnable", STATE_RUNNABLE, .kind = FIGURE_STATE },
	{ "Sleep", STATE_SLEEPING, .kind = FIGURE_STATE },
	{ "Disk", STATE_DISK, .kind = FIGURE_STATE },
};

void figures_deinit(struct figures *figures, struct profile *profile)
{
	vec_foreach(tally, &figures->tallies)
		tally_deinit(tally, profile);
	vec_deinit(&figures->tallies);
	vec_deinit(&figures->columns);
	plan_deinit(&figures->plan);
	comparison_deinit(&figures->comparison);
}

static void make_plan(struct figures *figures, struct profile *profile)
{
	figures_deinit(figures, profile);
	figures->events_version = profile->events_version;
	for (unsigned index = 0; index < profile->events.count; index++) {
		if (!profile->events.items[index].active || profile->events.items[index].is_waits)
			continue;
		vec_push(&figures->tallies, { .query.event = index });
		vec_push(&figures->plan.events, profile->events.items[index].event);
	}
	bool are_counts = !profile->unscaled;

	vec_foreach(event, &profile->events)
		are_counts &= !(event->active && event->memory.by_latency);
	if (are_counts && figures->tallies.count &&
	    (figures->tallies.count > 1 || event_needs_counter(figures->plan.events.items)))
		plan_derive(&figures->plan);
}

static const struct tally *tally_of(const struct figures *figures, size_t event)
{
	const struct tally *tally = &figures->tallies.items[event];

	return tally->query.event == figures->main->query.event ? figures->main : tally;
}

static void add_column(struct figures *figures, const char *title, size_t event,
		       const struct planned_metric *planned)
{
	struct figure figure = { .event = event, .planned = planned };
	bool scaled = false;

	for (size_t i = 0; i < figures->tallies.count; i++)
		scaled |= (planned ? planned_uses(planned, i) : i == event) &&
			  count_is_scaled(tally_of(figures, i)->totals.turns);
	snprintf(figure.title, sizeof(figure.title), "%s%.*s", scaled ? "~" : "", WIDEST_TITLE,
		 title);
	vec_push(&figures->columns, figure);
}

/* Anything but the time that has passed is a tool event that no function has. */
static bool is_for_functions(const struct figures *figures, const struct planned_metric *planned)
{
	for (size_t i = figures->tallies.count; i < figures->plan.events.count; i++)
		if (planned_uses(planned, i) &&
		    figures->plan.events.items[i].attr.config != TOOL_DURATION)
			return false;
	return planned->metric->title;
}

void figures_update(struct figures *figures, struct profile *profile, const slice_vec *slices,
		    const struct tally *main, const struct baseline *baseline)
{
	if (figures->events_version != profile->events_version)
		make_plan(figures, profile);
	figures->main = main;
	figures->columns.count = 0;
	comparison_update(&figures->comparison, baseline, profile, main);
	if (figures->comparison.baseline) {
		vec_append(&figures->columns, changes, ARRAY_SIZE(changes));
		return;
	}
	if (main->query.children)
		vec_push(&figures->columns, { .title = "Children", .kind = FIGURE_CHILDREN });
	if (main->is_waits) {
		if (tally_splits_time(main))
			vec_append(&figures->columns, states, ARRAY_SIZE(states));
		return;
	}
	for (size_t i = 0; i < figures->tallies.count; i++) {
		struct tally *tally = &figures->tallies.items[i];
		struct query query = main->query;

		query.event = tally->query.event;
		query.children = false;
		query.trends = 0;
		query.graph.kind = GRAPH_NONE;
		if (query.event == main->query.event) {
			tally_deinit(tally, profile);
			tally->query.event = query.event;
			continue;
		}
		tally_update(tally, profile, slices, &query);
		if (!figures->plan.events.items[i].for_metric)
			add_column(figures, figures->plan.events.items[i].name, i, NULL);
	}
	/* The top-down columns never come by chance, so they are the last to give way. */
	for (int topdown = 1; topdown >= 0; topdown--)
		vec_foreach(planned, &figures->plan.metrics)
			if (metric_is_topdown(planned->metric) == topdown &&
			    is_for_functions(figures, planned))
				add_column(figures, planned->metric->title, 0, planned);
}

void figures_sort_rows(const struct figures *figures, row_vec *rows)
{
	if (figures->comparison.baseline)
		comparison_sort(&figures->comparison, rows);
	else
		tally_sort(figures->main, rows);
}

static struct row part_of(const struct tally *tally, const struct row *row)
{
	const struct row *found = row ? tally_find(tally, row->key) : NULL;

	if (!row)
		return (struct row){ .samples = tally->samples, .period = tally->period };
	return found ? *found : (struct row){ 0 };
}

/* Events a second, since one of them may have been sampled for less of the window. */
static double rate_of(const struct figures *figures, size_t event, uint64_t period)
{
	const struct tally *tally = tally_of(figures, event);

	return tally->totals.duration
		       ? tally_rate(tally, period) * figures->plan.events.items[event].scale
		       : NAN;
}

/* A count from n samples is off by about the worth of the root of n of them. */
static double error_of(const struct figures *figures, size_t event, struct row part)
{
	const struct tally *tally = tally_of(figures, event);
	uint64_t each =
		part.samples ? part.period / part.samples : tally->period / MAX(tally->samples, 1);

	return rate_of(figures, event, each) * sqrt((double)MAX(part.samples, 1));
}

static struct figure_value derive(const struct figures *figures,
				  const struct planned_metric *planned, const struct row *row)
{
	size_t count = figures->tallies.count;
	AUTO_FREE double *rates = xcalloc(figures->plan.events.count, sizeof(*rates));
	double variance = 0;

	for (size_t i = 0; i < figures->plan.events.count; i++) {
		if (i < count && planned_uses(planned, i) &&
		    count_never_ran(tally_of(figures, i)->totals.turns))
			return (struct figure_value){ NAN, NOT_COUNTED };
		rates[i] = i < count
				   ? rate_of(figures, i, part_of(tally_of(figures, i), row).period)
				   : (double)SECOND;
	}

	double value = planned_value(planned, rates);

	for (size_t i = 0; i < count; i++) {
		if (!planned_uses(planned, i))
			continue;

		double rate = rates[i],
		       error = error_of(figures, i, part_of(tally_of(figures, i), row));

		/* Both ways, since a value that is at its limit can move in only one. */
		rates[i] = rate + error;

		double above = planned_value(planned, rates) - value;

		rates[i] = MAX(rate - error, 0);

		double below = planned_value(planned, rates) - value;

		variance += isnan(below) ? INFINITY : MAX(above * above, below * below);
		rates[i] = rate;
	}

	double size =
		planned->metric->unit == UNIT_SLOTS ? 50 : MAX(value, planned->metric->notable);
	double error = sqrt(variance) / size;

	if (error <= USELESS_ERROR)
		return (struct figure_value){ value, error <= ROUGH_ERROR ? CERTAIN : ROUGH };
	return (struct figure_value){ NAN, UNKNOWN };
}

static struct figure_value change_of(const struct figures *figures, enum figure_kind kind,
				     const struct row *row)
{
	struct change_of_cost change = comparison_of_row(&figures->comparison, row);
	double share = tally_share(figures->main, row ? row->period : figures->main->period);

	if (kind == FIGURE_BEFORE || kind == FIGURE_NOW)
		return (struct figure_value){ kind == FIGURE_NOW ? change.now : change.before,
					      CERTAIN };
	return (struct figure_value){ kind == FIGURE_CHANGE ? change.now - change.before
							    : share - change.share_before,
				      change.sure ? CERTAIN : ROUGH };
}

static struct figure_value share_of_state(const uint64_t *times, size_t state)
{
	uint64_t all = 0, part = times[state] + (state == STATE_SLEEPING ? times[STATE_IDLE] : 0);

	for (size_t i = 0; i < STATE_COUNT; i++)
		all += times[i];
	return (struct figure_value){ 100 * (double)part / (double)MAX(all, 1), CERTAIN };
}

struct figure_value figure_of(const struct figures *figures, const struct figure *figure,
			      const struct row *row)
{
	if (figure->kind >= FIGURE_CHANGE)
		return change_of(figures, figure->kind, row);
	if (figure->kind == FIGURE_STATE)
		return share_of_state(row ? row->states : figures->main->states, figure->event);
	if (figure->kind == FIGURE_CHILDREN)
		return (struct figure_value){ row ? tally_share(figures->main, row->total_period)
						  : 100,
					      CERTAIN };
	if (figure->planned)
		return derive(figures, figure->planned, row);

	const struct tally *tally = tally_of(figures, figure->event);

	if (count_never_ran(tally->totals.turns))
		return (struct figure_value){ NAN, NOT_COUNTED };
	if (!tally->period)
		return (struct figure_value){ NAN, UNKNOWN };
	return (struct figure_value){ tally_share(tally, part_of(tally, row).period), CERTAIN };
}

int figure_width(const struct figure *figure)
{
	return MAX(text_width(figure->title) + 2, 8);
}

const char *figure_text(char buffer[static 16], const struct figures *figures,
			const struct figure *figure, struct figure_value value)
{
	if (value.certainty >= UNKNOWN)
		return value.certainty == UNKNOWN ? "-" : "n/c";
	if (figure->planned)
		return metric_text(buffer, figure->planned->metric, value.value);
	if (figure->kind >= FIGURE_CHANGE && figure->kind <= FIGURE_NOW)
		return change_cost_text(buffer, figures->comparison.unit, value.value,
					figure->kind == FIGURE_CHANGE);
	snprintf(buffer, 16, figure->kind == FIGURE_SHARE_CHANGE ? "%+.1f%%" : "%.1f%%",
		 value.value);
	return buffer;
}

void figures_notes(const struct figures *figures, const struct profile *profile, string_vec *notes)
{
	AUTO_FREE char *starved = NULL;
	double least = 1;

	if (figures->comparison.profile && !figures->comparison.baseline &&
	    figures->main->slices.count)
		vec_push(notes,
			 xasprintf("nothing is compared: the baseline has no %s of this event",
				   figures->main->needs_stacks ? "stacks" : "samples"));
	for (size_t i = 0; i < figures->tallies.count && !figures->main->is_waits; i++) {
		const struct tally *tally = tally_of(figures, i);
		const char *name = profile->events.items[tally->query.event].event.name;

		if (count_never_ran(tally->totals.turns))
			REPLACE(starved,
				starved ? xasprintf("%s, %s", starved, name) : xstrdup(name));
		else
			least = MIN(least, count_coverage(tally->totals.turns));
	}
	if (starved)
		vec_push(notes,
			 xasprintf("not counted (n/c), for lack of free counters: %s", starved));
	if (least < 1)
		vec_push(notes,
			 xasprintf("events share counters, for as little as %.0f%% of the time; "
				   "counts are scaled (~)",
				   100 * least));
}
