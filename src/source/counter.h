/* What counters.c opens and counters_read.c reads. */
#pragma once

#include "source/counters.h"

#define NO_EVENT SIZE_MAX
#define NO_PLACE SIZE_MAX
#define LARGEST_GROUP 1000

/* The members of a group follow their leader. */
struct counter {
	int fd;		/* -1 for a CPU's busy time */
	size_t event;	/* or NO_EVENT */
	size_t members; /* of a leader, with itself */
	size_t place;
	struct site site;
	const struct pmu *pmu;
	bool unread; /* the last reading failed */
	struct {
		uint64_t value, enabled, running;
	} last, lately; /* the totals at the last reading, and their growth since the one before */
};

/*
 * An event on a thread is "enabled" also while the thread is on a CPU that the event cannot count
 * on. Where there are such CPUs, silent events tell how long the thread has been on each.
 */
struct counter_place {
	pid_t tid;
	VEC(struct counter) clocks;
};
