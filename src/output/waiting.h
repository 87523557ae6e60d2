/* How the split of threads' time is spelled. */
#pragma once

#include "output/formats.h"
#include "output/line.h"
#include "profile/tally.h"

/* "running 0.25  runnable 0.00 ... threads" */
void waiting_put_split(struct line *line, const struct tally *tally);
/* Seconds in each state. */
json_t *waiting_states(const uint64_t times[static STATE_COUNT]);
/* Appends a sentence if much of the waiting had no stack of its own. */
void waiting_notes(const struct tally *tally, string_vec *notes);
