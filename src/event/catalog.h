/* Every event name that this machine knows, and what to tell someone who has typed another. */
#pragma once

#include "event/event.h"

enum event_kind {
	KIND_HARDWARE,
	KIND_SOFTWARE,
	KIND_CACHE,
	KIND_METRIC_SET,
	KIND_PMU,
	KIND_VENDOR,
	KIND_TRACEPOINT,
	KIND_COUNT,
};

struct event_description {
	char *name, *help;
	const char *alias;
	enum event_kind kind;
};

typedef VEC(struct event_description) event_catalog;

/* In the order of their kinds, except that hardware and software events come by usefulness. */
void event_catalog_init(event_catalog *catalog);
void event_catalog_deinit(event_catalog *catalog);

const char *event_kind_name(enum event_kind kind);
/* Says what the name is instead of an event, or which names are nearest. */
RETURNS_NONNULL struct error *event_explain_unknown(const char *name);
