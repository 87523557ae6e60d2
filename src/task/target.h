/*
 * Whose samples count. Where whole CPUs may be sampled, they are, and the target is applied to the
 * samples: that misses no short-lived child and no later process, and costs the target nothing at
 * a context switch. Otherwise the target says which threads to attach to.
 */
#pragma once

#include "task/tasks.h"

/* Processes, names and threads add up; a user and cgroups narrow that, or the whole machine. */
struct target {
	int_vec pids, tids;
	string_vec names;
	string_vec cgroups; /* as typed until target_check(), then paths */
	bool has_uid;
	uid_t uid;
	bool no_inherit;
	pid_t launched; /* among `pids`; until its exec it is only a copy of symtop */
};

void target_deinit(struct target *target);

/* Whether it is certain processes or threads, which can all exit. */
bool target_is_service(const struct target *target);
/* Fails if a part of the target does not exist. Turns thread ids given as pids into pids. */
struct error *target_check(struct target *target, const struct cgroups *cgroups);

/*
 * Makes the service's processes members. With `attachable`, lists the threads of the whole
 * target that are worth trying to attach to. A later scan looks only for what may be new.
 */
void target_scan(const struct target *target, struct tasks *tasks, bool first, int_vec *attachable);
/* To be told of each task that begins with a fork, and with an exec or a new name. */
void target_note_fork(const struct target *target, struct tasks *tasks, const struct task *parent,
		      const struct task *child);
void target_note_name(const struct target *target, struct tasks *tasks, const struct task *task);

bool target_covers(const struct target *target, const struct task *task);
bool target_has_exited(const struct target *target, const struct tasks *tasks);
/* Whether a process that does not exist yet could join a target that has exited. */
bool target_may_return(const struct target *target);
