/* A tally's stacks in pprof's format. Needs the profile's lock. */
#pragma once

#include "output/session.h"

/* With inlined frames if the tally's request for a graph has them. */
void pprof_print(const struct session *session, struct tally *tally, FILE *out);
