/* The CPU vendor's event names, from libpfm4, which is loaded when one is first asked for. */
#pragma once

#include "event/catalog.h"

/* Leaves the event without a part if the name is unknown. Fails on a wrong use of a known one. */
struct error *vendor_event_find(const char *name, struct event *event);
/* Appends the events of this machine's core PMUs; none if libpfm4 does not know the CPU. */
void vendor_events_list(event_catalog *catalog);
/* Why no vendor's name is known, and the remedy; or NULL. */
const char *vendor_events_lack(void);
