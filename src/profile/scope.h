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
