/* What stands between the slashes of pmu/term=value,.../: fields, aliases and perf's own terms. */
#pragma once

#include "event/event.h"

/* With vendor names, libpfm4 is asked about a term that sysfs does not know. */
struct error *terms_add_part(struct event *event, const struct pmu *pmu, const char *terms,
			     bool vendor_names);
/* For an event that has its parts, as in cycles/period=1000/. */
struct error *terms_amend(struct event *event, const char *terms);
/* r1a8 */
bool terms_parse_raw(const char *text, uint64_t *config);
