/*
 * Changes to tasks and maps, from all CPUs, in time order. They have small rings of their own, so
 * that samples cannot push them out. For the model thread only.
 *
 * A record is committed before anything that depends on it can run. So once sideband_fetch() has
 * returned a time, the queue explains every sample up to that time.
 */
#pragma once

#include "source/record.h"
#include "source/stream.h"

struct sideband {
	struct stream stream;
	VEC(struct change) queue; /* sorted; each owns its name */
	size_t next;		  /* the first that has not been taken */
	uint64_t fetched;	  /* when the rings were last emptied */
	size_t fullest;		  /* the most bytes that one ring held then */
	bool unsorted;
	uint64_t gaps;
	char *taken_name;
	byte_vec scratch;
};

/* `with_data` adds the mappings that are not executable. */
struct error *sideband_init(struct sideband *sideband, const struct machine *machine,
			    bool with_data);
void sideband_deinit(struct sideband *sideband);

/* Moves what is in the rings to the queue. Returns the time up to which the queue is complete. */
uint64_t sideband_fetch(struct sideband *sideband);
/* Says that changes from then until now may have been missed. */
void sideband_note_gap(struct sideband *sideband, uint64_t from);
/* Takes the oldest change unless it is after `until`. Its name lasts until the next call. */
bool sideband_take(struct sideband *sideband, uint64_t until, struct change *change);
