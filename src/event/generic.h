/* The names that mean the same on every machine: perf's hardware, cache and software events. */
#pragma once

#include "event/catalog.h"

/* Gives the event a part for each kind of core, or for the `only` one. */
bool generic_event_find(const struct pmu *only, const char *name, struct event *event);
/* The name of that encoding, or NULL. */
char *generic_event_name(uint32_t type, uint64_t config);
/* sysfs has cycles and branches under their longer names. Any other name is returned. */
const char *generic_event_sysfs_name(const char *name);
void generic_events_list(event_catalog *catalog);
