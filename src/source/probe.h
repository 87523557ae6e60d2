/* Whether events open here, found by opening them; and the reason if not. For the main thread. */
#pragma once

#include "event/plan.h"
#include "source/machine.h"

enum use {
	USE_COUNT,
	USE_SAMPLE
};

/* Whether each event can have a counter for good, beside the kernel's watchdog. */
bool probe_fit(const struct machine *machine, const event_vec *events);

/* Accepts the events that can be used, and gives them the modes of `like`, which may be NULL. */
struct prober {
	struct event_judge judge;
	const struct machine *machine;
	enum use use;
	const struct event *like;
};

const struct event_judge *prober_init(struct prober *prober, const struct machine *machine,
				      enum use use, const struct event *like);
/* Adds what it can of a set or metric. Fails, with only the reason, if that is nothing. */
struct error *probe_metrics(struct plan *plan, const char *name, const struct prober *prober);
/* NULL if the event, or any of the set, can be used so. The message gives only the reason. */
struct error *probe_name(const struct machine *machine, const char *name, bool is_set,
			 enum use use);
