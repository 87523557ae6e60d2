/* Where counters must be opened to count a target, or a zoom into it. */
#pragma once

#include "profile/tally.h"
#include "source/counters.h"
#include "task/target.h"

/*
 * For the model thread, or for whoever has stopped it. The target must have been scanned once.
 * Counters cannot follow every zoom; `zoom->fields` is left with those that they do.
 */
struct error *scope_init(struct counter_scope *scope, const struct machine *machine,
			 const struct target *target, struct tasks *tasks, const int_vec *cpus,
			 struct identity *zoom);

/* Fills in an empty scope with what is there now. */
typedef struct error *scope_finder(void *context, struct counter_scope *scope);

/* Like counters_init() on what is found, but it misses no task that begins in between. */
struct error *scope_open(struct counters *counters, const struct machine *machine,
			 const event_vec *events, struct counter_scope *scope, scope_finder *find,
			 void *context);
