/*
 * The path of one sample: find its task, find its mapping, add to the table. It only reads the
 * tasks, takes no lock and makes no system call, so any number of collectors can be on it.
 */
#pragma once

#include "profile/profile.h"

/* What all collectors share. The model thread changes it between rounds. */
struct locator {
	struct profile *profile;
	struct object *unknown; /* for a user address that is in no known mapping */
	struct object *guest;
	uint64_t recheck; /* how long what /proc said of a task stays good */
};

/* One collector's memory of the last sample. Zero it whenever the tasks may have changed. */
struct locate_cache {
	struct task *task;
	const struct space *space;
	const struct mapping *mapping;
};

void locator_init(struct locator *locator, struct profile *profile);

/*
 * Counts the sample if it is in the target. Returns false, having done nothing, if the model
 * thread must first find something out; once it has tried, it calls again with `final`.
 */
bool locate_sample(const struct locator *locator, struct locate_cache *cache,
		   const struct sample *sample, bool final);

static inline bool task_is_due(const struct locator *locator, const struct task *task,
			       const struct sample *sample)
{
	return !task->checked_at || sample->time > task->checked_at + locator->recheck ||
	       task->cgroup_id != sample->cgroup;
}
