/* What a report or an exported file says about itself. Needs the profile's lock. */
#pragma once

#include "output/session.h"

/* Appends clean text: a line on what was sampled, then the notes. `samples` are in the file. */
void caption_lines(const struct session *session, const struct tally *tally, uint64_t samples,
		   string_vec *lines);
