/* A flame graph as one SVG file that needs nothing else. Needs the profile's lock. */
#pragma once

#include "output/session.h"

/* The tally must have the whole graph, with its names prepared. */
void svg_print(const struct session *session, struct tally *tally, FILE *out);
