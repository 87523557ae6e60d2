/*
 * Each thread's time, split into running and waiting, from its switches in time order. The lengths
 * are exact. Where switches are so many that only some have their stack sampled, a wait is charged
 * to the thread's latest sampled wait of about that length, and a long one is looked up in /proc.
 *
 * For the model thread.
 */
#pragma once

#include "profile/wait_places.h"

struct waits {
	const struct tracker *tracker;
	struct wait_places places;
	struct wait_place *running, *starting, *unknown;
	struct hash threads; /* by id */
	struct hash charges; /* of this slice: an index among their thread's */
	uint64_t focus;	     /* the serial of a process whose idle threads are placed in full */
	struct totals totals;
};

struct switch_record {
	uint64_t time;
	pid_t pid, tid;
	enum switch_kind {
		SWITCH_IN,
		SWITCH_BLOCKS,
		SWITCH_PREEMPTED,
		SWITCH_BORN,
		SWITCH_EXECUTES,
		SWITCH_EXITS,
	} kind;
	pid_t parent; /* of a thread that is born */
};

void waits_init(struct waits *waits, const struct tracker *tracker);
/* Needs the profile's lock. */
void waits_deinit(struct waits *waits);

void waits_take_switch(struct waits *waits, const struct switch_record *record);
/* It comes just before the switch that it was taken at. */
void waits_take_sample(struct waits *waits, const struct sample *sample);
/*
 * Asks /proc what the target's threads are doing, at the start and when switches were lost. With
 * `afresh`, no time before this counts. `only` may say which threads send records.
 */
void waits_survey(struct waits *waits, uint64_t time, bool afresh, const struct stream *only);

/*
 * Looks up the waits that have lasted and have no place. Since that reads the present, `woken` is
 * then asked for the ids of the threads that have run since `time`.
 */
void waits_place_sleepers(struct waits *waits, uint64_t time,
			  void (*woken)(void *context, struct hash *tids), void *context);
/* Gives the slice all time up to its end, also that of the waits that go on. */
void waits_cut(struct waits *waits, struct slice *slice);
