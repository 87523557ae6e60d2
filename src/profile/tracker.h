/*
 * Keeps the tasks true to the live machine: applies changes in time order, and reads /proc for
 * what was there before the start or was missed. For the model thread only.
 *
 * /proc tells the present, and a sample asks about the past. So a reading is compared with the
 * changes that have come since: it is void across an exec, and says nothing of remapped ranges.
 */
#pragma once

#include "profile/locate.h"
#include "source/sideband.h"
#include "task/target.h"

struct tracker {
	struct profile *profile;
	const struct locator *locator;
	const struct target *target;
	struct sideband *sideband;
};

void tracker_apply(const struct tracker *tracker, const struct change *change);

/* Finds out what locate_sample() lacked. The changes up to the sample must have been applied. */
struct task *tracker_learn(const struct tracker *tracker, const struct sample *sample);
/* The same for an address in the sample's stack. */
void tracker_learn_frame(const struct tracker *tracker, const struct task *task,
			 const struct sample *sample, uint64_t address);
