/*
 * The second pass over a recording: its changes and samples go the way of live ones, into slices.
 * It runs before the model thread has started.
 */
#pragma once

#include "profile/profile.h"
#include "source/recording.h"

struct replay_setting {
	struct recording *recording;
	int root;		  /* of --symfs, or -1 */
	const string_vec *events; /* the names of those to read; none for all */
	struct range span;	  /* of time, within the recording's */
	bool in_steps;		  /* a reader will move through it */
	bool with_stacks, with_data;
	bool as_memory; /* as perf mem report: accesses only, weighed by their latency */
	progress_function *progress;
};

struct error *replay_run(struct profile *profile, const struct replay_setting *setting);

/* replay_events.c. Gives, for each of the recording's events, the profile's index or EVENT_LIMIT.
 */
struct error *replay_choose_events(struct profile *profile, const struct replay_setting *setting,
				   unsigned *indexes);
