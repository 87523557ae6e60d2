/*
 * Event names to perf_event_attr: perf's generic hardware, cache and software names, then the
 * CPU vendor's through libpfm4. Letter case does not matter. For the main thread only, since
 * libpfm4 has no locks.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

#define EVENT_NAME_SIZE 160

struct event {
	char name[EVENT_NAME_SIZE];  /* in its usual spelling, with any modifiers */
	struct perf_event_attr attr; /* what to count; nothing about how it is sampled */
	bool best_precision;	     /* precise_ip may be lowered until the event opens */
	bool needs_kernel;	     /* means nothing when only user mode is sampled */
};

struct event_description {
	char *name, *help;
	const char *alias;
	bool generic;
};

typedef VEC(struct event_description) event_catalog;

struct error *event_parse(const char *text, struct event *event);

/* Whether periods are nanoseconds of CPU time. */
bool event_is_clock(const struct event *event);
bool event_is_cycles(const struct event *event);
/* Whether a sample is on the very instruction that caused it. */
bool event_is_precise(const struct event *event);
bool event_needs_pmu(const struct event *event);

/* The events that people most often want, best first. Ends with NULL. */
extern const char *const event_common_names[];

/* Every name that event_parse() knows on this machine, the generic ones first. */
void event_catalog_init(event_catalog *catalog);
void event_catalog_deinit(event_catalog *catalog);
