/* A model's definition of a name, turned into steps over the counts of events. */
#pragma once

#include "event/event.h"

/* Says whether an event can be had, and may change it, say to one that is being counted. */
struct event_judge {
	bool (*accepts)(const struct event_judge *judge, struct event *event);
	void *context;
};

struct formula_step {
	char operation; /* + - * /; # for the number; @ for the event's count */
	double number;
	size_t event;
};

/* In postfix order. It is empty if the name cannot be had. */
typedef VEC(struct formula_step) formula;

/*
 * With a core PMU, the name is its model's and events are on it alone. Events that it needs are
 * appended to `events`, unless they are there. On failure nothing changes.
 */
bool formula_compile(formula *steps, const char *name, const struct pmu *core,
		     const struct event_judge *judge, event_vec *events);
/* Counts are in their events' units. NAN if one is, or on a division by zero. */
double formula_evaluate(const formula *steps, const double *counts);
