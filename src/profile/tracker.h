/*
 * Keeps the tasks true: applies changes in time order, and on a live machine reads /proc for
 * what was there before the start or was missed. For the model thread only.
 */
#pragma once

#include "profile/locate.h"
#include "source/sideband.h"
#include "task/shelf.h"
#include "task/target.h"

struct tracker {
	struct profile *profile;
	const struct locator *locator;
	const struct target *target;
	struct sideband *sideband;
	struct shelf *shelf; /* for a recording, in place of the side-band and /proc */
};

void tracker_apply(const struct tracker *tracker, const struct change *change);

/* The sample's task, made ready. The changes up to the sample must have been applied. */
struct task *tracker_learn(const struct tracker *tracker, const struct sample *sample);
/* Finds out all that locate_sample() lacked, and counts the sample. */
void tracker_count(const struct tracker *tracker, struct locate_cache *cache,
		   const struct sample *sample);

/* Finds out all that the walk of its stack needs; or, likewise, the search for its data. */
void tracker_learn_stack(const struct tracker *tracker, struct walker *walker,
			 const struct task *task, const struct sample *sample);
void tracker_learn_data(const struct tracker *tracker, const struct task *task,
			const struct sample *sample);

/* For a recorder. Makes all mappings of the task known, or of the process as it is now. */
void tracker_learn_image(const struct tracker *tracker, const struct task *task);
void tracker_learn_process(const struct tracker *tracker, pid_t pid);
/* Settles whether a mapping is a copy of its file, and gets hold of that. */
void tracker_learn_mapping(const struct tracker *tracker, const struct task *task,
			   struct mapping *mapping, uint64_t address);

/* The caller frees the build id. */
struct map_report change_as_report(const struct change *change, char **build_id);
