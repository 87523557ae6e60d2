/* The CPU vendor's event names, from libpfm4, which is loaded when one is first asked for. */
#pragma once

#include "event/event.h"

struct error *vendor_event_encode(const char *name, struct perf_event_attr *attr);
/* Appends the events of this machine's core PMUs; none if libpfm4 does not know the CPU. */
void vendor_events_list(event_catalog *catalog);
