/* The kernel's tracepoints, from tracefs. symtop does not mount it. */
#pragma once

#include "event/catalog.h"

/* `name` is subsystem:event. */
bool tracepoint_find(const char *name, struct event *event);
void tracepoints_list(event_catalog *catalog);
/* Where tracefs is mounted, or NULL with errno. */
char *tracepoints_folder(void);
/* Why none can be found, and the remedy; or NULL. */
const char *tracepoints_lack(void);
