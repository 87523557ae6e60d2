/* What /proc tells of a thread's waits, and of where it sleeps. Nothing here stops the thread. */
#pragma once

#include <sys/types.h>

#include "base/alloc.h"

struct scheduled_times {
	uint64_t ran, delayed; /* since its start; delayed is runnable without a CPU */
	uint64_t turns;	       /* on a CPU */
};

struct sleeper_frame {
	char name[64];
	uint64_t offset;
};

struct sleeper {
	VEC(struct sleeper_frame) kernel; /* the innermost first */
	long call;			  /* the system call's number, or -1 */
	uint64_t argument;		  /* its first */
	uint64_t sp, pc;		  /* 0 if they are not known */
};

bool sleeper_read_times(pid_t tid, struct scheduled_times *times);
/* Replaces the contents with as much as we may read. Returns whether that is anything. */
bool sleeper_read(pid_t tid, struct sleeper *sleeper);
/* Replaces `copy` with the top of its stack. */
void sleeper_copy_stack(pid_t tid, const struct sleeper *sleeper, size_t most, byte_vec *copy);
