/* Which events and metrics stat counts. */
#include "base/text.h"
#include "cli/run.h"
#include "source/probe.h"

/* Without -e, and then for each -d, as in perf. */
static const char *const usual_events[] = {
	"context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses",
	"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
	"L1-icache-loads,L1-icache-misses,dTLB-loads,dTLB-misses,iTLB-loads,iTLB-misses",
	"L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

static struct error *add_metrics(struct stats *stats, const struct prober *prober, const char *name)
{
	struct error *error = probe_metrics(&stats->plan, name, prober);

	if (error)
		REPLACE(error->message, xasprintf("cannot count %s: %s", name, error->message));
	return error ? error : metrics_add_named(&stats->asked, name);
}

/* What a limit is on is counted, also if nothing else asks for it. */
static struct error *add_limited(struct stats *stats, const struct prober *prober, const char *name)
{
	if (strcasecmp(name, "seconds") == 0 ||
	    stats_find_event(stats, name) < stats->plan.events.count)
		return NULL;
	if (metric_find(name))
		return plan_add(&stats->plan, metric_find(name), &prober->judge)
			       ? NULL
			       : error_create("cannot count %s here; see symtop list metric", name);
	if (metric_set_find(name))
		return error_usage(
			"%s is a set; a limit is on one of its metrics, which symtop list %s "
			"shows",
			name, name);

	struct event event;

	TRY(event_parse(name, &event));
	vec_push(&stats->plan.events, event);
	return NULL;
}

struct error *stat_make_plan(struct stats *stats, const struct options *options,
			     const struct machine *machine, bool on_cpus)
{
	event_vec *events = &stats->plan.events;
	bool usual = !options->events.count && !options->style.metrics.count;
	struct prober prober;

	stats->split = options->stat.split;
	vec_append(events, options->events.items, options->events.count);
	if (usual)
		TRY(event_parse_list(on_cpus ? "cpu-clock" : "task-clock", events));

	size_t given = events->count;

	for (size_t i = !usual; i <= MIN(options->stat.detail, ARRAY_SIZE(usual_events) - 1); i++)
		TRY(event_parse_list(usual_events[i], events));
	for (size_t i = given; i < events->count; i++)
		memcpy(events->items[i].typed, events->items[i].name, EVENT_NAME_SIZE);
	prober_init(&prober, machine, USE_COUNT, NULL);
	vec_foreach(name, &options->style.metrics)
		TRY(add_metrics(stats, &prober, *name));
	vec_foreach(limit, &options->stat.gate.limits)
		TRY(add_limited(stats, &prober, limit->name));
	plan_derive(&stats->plan);
	return NULL;
}
