/*
 * The kernel's side of waits: a stream with a record of every switch, and one with samples of as
 * many as the rate allows. A thread leaves one CPU and returns on another, so unlike samples these
 * are read in time order, by the model thread.
 */
#pragma once

#include "profile/waits.h"
#include "source/sampler.h"

struct switches {
	struct waits waits;
	struct sampler *stacks, *records;
	struct rate rate; /* of stacks: at most so many a second on a CPU, or one in so many */
	VEC(struct switch_record) changes; /* births, execs and exits that are yet to be taken */
	struct hash paces;		   /* by CPU */
	uint64_t since, surveyed, next_placing;
	pid_t own_pid;
	bool must_survey, afresh;
	byte_vec scratch;
};

/* What to open for an event of waits. */
struct sampling switches_stack_sampling(const struct sampling *wanted);
struct sampling switches_record_sampling(const struct sampling *wanted);
size_t switches_stack_pages(size_t cpus);

/* It waits for the kernel's symbols, and takes the profile's lock for that. */
struct switches *switches_create(const struct tracker *tracker, struct sampler *stacks,
				 struct sampler *records, struct rate rate);
/* Needs the profile's lock. */
void switches_destroy(struct switches *switches);

/* Time counts from here on. */
void switches_begin(struct switches *switches, uint64_t time);
void switches_note_change(struct switches *switches, const struct change *change);
void switches_collect(struct switches *switches, uint64_t until);
/* After a collection up to its end. */
void switches_cut(struct switches *switches, struct slice *slice);
