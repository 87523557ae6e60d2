#include "event/plan.h"

#include <math.h>

void plan_deinit(struct plan *plan)
{
	vec_foreach(planned, &plan->metrics) {
		for (size_t i = 0; i < planned->part_count; i++) {
			vec_deinit(&planned->parts[i].value);
			vec_deinit(&planned->parts[i].weight);
		}
	}
	vec_deinit(&plan->metrics);
	vec_deinit(&plan->events);
}

static bool add_part(struct plan *plan, struct planned_metric *planned, const struct pmu *core,
		     const struct event_judge *judge)
{
	const struct metric *metric = planned->metric;
	bool weighted = core && pmus_core()->count > 1 && metric->unit != UNIT_RATE;
	size_t events = plan->events.count;
	struct planned_part part = { 0 };

	if (planned->part_count < EVENT_MOST_PARTS &&
	    formula_compile(&part.value, metric->name, core, judge, &plan->events) &&
	    (!weighted ||
	     formula_compile(&part.weight, metric->unit == UNIT_SLOTS ? "all_slots" : "cycles",
			     core, judge, &plan->events))) {
		planned->parts[planned->part_count++] = part;
		return true;
	}
	plan->events.count = events;
	vec_deinit(&part.value);
	vec_deinit(&part.weight);
	return false;
}

bool plan_add(struct plan *plan, const struct metric *metric, const struct event_judge *judge)
{
	struct planned_metric planned = { .metric = metric };

	if (plan_find(plan, metric->name))
		return true;
	if (metric_is_topdown(metric) || !add_part(plan, &planned, NULL, judge)) {
		vec_foreach(core, pmus_core())
			if (add_part(plan, &planned, *core, judge) && !planned.only)
				planned.only = *core;
		if (planned.part_count == pmus_core()->count)
			planned.only = NULL;
	}
	if (!planned.part_count)
		return false;

	size_t at = vec_bisect(other, &plan->metrics, other->metric < metric);

	vec_splice(&plan->metrics, at, 0, &planned, 1);
	return true;
}

struct deriver {
	const struct plan *plan;
	const struct event *modes;
};

static bool is_at_hand(const struct event_judge *judge, struct event *event)
{
	const struct deriver *deriver = judge->context;

	/* They measure time in any mode. */
	if (event_is_tool(event))
		return event->attr.config == TOOL_DURATION ||
		       !(deriver->modes->attr.exclude_user || deriver->modes->attr.exclude_kernel);
	vec_foreach(known, &deriver->plan->events) {
		if (event_counts_alike(known, event) &&
		    event_has_same_modes(known, deriver->modes)) {
			*event = *known;
			return true;
		}
	}
	return false;
}

/* A ratio of counts in different modes means nothing. */
void plan_derive(struct plan *plan)
{
	event_vec modes = { 0 };

	vec_foreach(event, &plan->events) {
		bool is_new = !event_is_tool(event);

		vec_foreach(other, &modes)
			is_new &= !event_has_same_modes(event, other);
		if (is_new)
			vec_push(&modes, *event);
	}
	vec_foreach(mode, &modes) {
		struct event_judge judge = { is_at_hand, &(struct deriver){ plan, mode } };

		for (const struct metric *metric = metrics; metric->name; metric++)
			plan_add(plan, metric, &judge);
	}
	vec_deinit(&modes);
}

const struct planned_metric *plan_find(const struct plan *plan, const char *name)
{
	vec_foreach(planned, &plan->metrics)
		if (strcasecmp(planned->metric->name, name) == 0)
			return planned;
	return NULL;
}

static bool formula_uses(const formula *steps, size_t event)
{
	vec_foreach(step, steps)
		if (step->operation == '@' && step->event == event)
			return true;
	return false;
}

bool planned_uses(const struct planned_metric *planned, size_t event)
{
	for (size_t i = 0; i < planned->part_count; i++)
		if (formula_uses(&planned->parts[i].value, event) ||
		    formula_uses(&planned->parts[i].weight, event))
			return true;
	return false;
}

size_t planned_subject(const struct planned_metric *planned)
{
	const struct formula_step *step = planned->parts[0].value.items;

	while (step->operation != '@')
		step++;
	return step->event;
}

double planned_value(const struct planned_metric *planned, const double *counts)
{
	const struct metric *metric = planned->metric;
	double sum = 0, weights = 0;

	for (const struct planned_part *part = planned->parts;
	     part < planned->parts + planned->part_count; part++) {
		double weight = part->weight.count ? formula_evaluate(&part->weight, counts) : 1;
		double value = formula_evaluate(&part->value, counts);

		/* A kind of core that ran nothing has no ratios. */
		if (weight == 0)
			continue;
		/* Events that are counted in turn can contradict each other a little. */
		if (metric_is_topdown(metric) && value > 1)
			value = 1;
		sum += weight * (value < 0 ? 0 : value);
		weights += weight;
	}
	if (metric->unit == UNIT_RATE)
		return sum;
	return weights > 0 ? sum / weights * (metric_is_percent(metric) ? 100 : 1) : NAN;
}

static const struct planned_metric *worst_child(const struct plan *plan, const char *parent,
						const double *counts)
{
	const struct planned_metric *worst = NULL;
	double most = 0;

	vec_foreach(planned, &plan->metrics) {
		const struct metric *metric = planned->metric;

		if (!metric->meaning || strcmp(metric->parent ? metric->parent : "", parent) != 0)
			continue;

		double value = planned_value(planned, counts);

		if (value >= metric->notable && value > most) {
			worst = planned;
			most = value;
		}
	}
	return worst;
}

const struct planned_metric *plan_bottleneck(const struct plan *plan, const double *counts)
{
	const struct planned_metric *found = NULL;

	for (const struct planned_metric *child;
	     (child = worst_child(plan, found ? found->metric->name : "", counts));)
		found = child;
	return found;
}

bool plan_find_locator(const struct metric *node, const struct event_judge *judge,
		       struct event *event)
{
	const pmu_vec *cores = pmus_core();
	event_vec events = { 0 };

	for (; node && !events.count; node = node->parent ? metric_find(node->parent) : NULL) {
		AUTO_FREE char *name = xasprintf("find %s", node->name);
		formula steps = { 0 };

		/* On a hybrid, the upper levels are of all cores, and so must their event be. */
		if (cores->count > 1 && metric_depth(node) == 0)
			formula_compile(&steps, name, NULL, judge, &events);
		for (size_t i = 0; i < cores->count && !events.count; i++)
			formula_compile(&steps, name, cores->items[i], judge, &events);
		vec_deinit(&steps);
	}

	bool found = events.count;

	if (found)
		*event = events.items[0];
	vec_deinit(&events);
	return found;
}
