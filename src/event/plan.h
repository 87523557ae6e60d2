/* A plan: the events that some metrics need on this machine, and how their counts become values. */
#pragma once

#include "event/formula.h"
#include "event/metric.h"

struct planned_metric {
	const struct metric *metric;
	/* One for all cores, or one for each kind that has the metric. */
	struct planned_part {
		formula value;
		formula weight; /* empty where values are summed, or there is only one */
	} parts[EVENT_MOST_PARTS];
	size_t part_count;
	const struct pmu *only; /* where not every kind of core has it, the first that does */
};

/* A zeroed plan is an empty one. It may be given events before its metrics. */
struct plan {
	event_vec events;
	VEC(struct planned_metric) metrics; /* in the order of the table */
};

void plan_deinit(struct plan *plan);

/* Adds the metric and the events that it needs, if the judge accepts them. */
bool plan_add(struct plan *plan, const struct metric *metric, const struct event_judge *judge);
/* Adds every metric that needs no more events than it has, and those of symtop's own. */
void plan_derive(struct plan *plan);

/* NULL if it is not in the plan. */
const struct planned_metric *plan_find(const struct plan *plan, const char *name);
bool planned_uses(const struct planned_metric *planned, size_t event);
/* The event that the metric is most about: the first in its formula. */
size_t planned_subject(const struct planned_metric *planned);
/* `counts` has one for each event, in its unit, or NAN. Percentages are from 0 to 100. */
double planned_value(const struct planned_metric *planned, const double *counts);

/* The deepest node of the top-down tree that is worth a look, or NULL. */
const struct planned_metric *plan_bottleneck(const struct plan *plan, const double *counts);
/* The event whose samples show the code behind a node. */
bool plan_find_locator(const struct metric *node, const struct event_judge *judge,
		       struct event *event);
