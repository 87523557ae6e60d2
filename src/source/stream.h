/*
 * One perf event, open on a set of CPUs, with a ring for each.
 *
 * Where the machine allows it, the event watches whole CPUs. Otherwise it is attached to threads,
 * one descriptor for each thread and CPU, and their future children inherit it. Only the model
 * thread uses a stream, but it may lend each ring to a collector.
 */
#pragma once

#include "base/hash.h"
#include "event/event.h"
#include "source/machine.h"
#include "source/ring.h"

/* What is opened on the CPUs of one PMU, which may be NULL. */
struct stream_part {
	const struct pmu *pmu;
	struct perf_event_attr attr;
};

struct stream_config {
	struct stream_part parts[EVENT_MOST_PARTS];
	size_t part_count;
	bool per_thread;
	size_t pages;
	uint32_t wake_bytes;	     /* at which a ring wakes its reader; 0 for half full */
	uint64_t headroom;	     /* if half a ring is less, it does so at a quarter */
	const struct stream *leader; /* of its group, or NULL; it must outlive this one */
};

struct stream {
	struct stream_config config;
	VEC(struct ring) rings;
	int_vec thread_fds; /* for each thread that it was attached to, one for each ring */
	int_vec threads;
	struct hash ended_time; /* by CPU: for how long the events of ended threads had run */
	struct hash covered;	/* for each thread that has the event, since when */
	int_vec lost_leaders;	/* the last few that had it and exited */
};

/* Returns 0 or an errno value; ENOBUFS if not even small rings fit the locked-memory limit. */
int stream_init(struct stream *stream, const struct stream_config *config, const int_vec *cpus);
void stream_deinit(struct stream *stream);

/* NULL if it has none for that CPU. */
struct ring *stream_find_ring(const struct stream *stream, int cpu);
/* Starts it anew on a CPU that has come online; NULL on failure. The other rings may move. */
struct ring *stream_revive(struct stream *stream, int cpu);

/* Gives a thread the event, unless it has it. Returns 0 or an errno value. */
int stream_attach(struct stream *stream, pid_t tid);
bool stream_covers(const struct stream *stream, pid_t tid);
/* Fork and exit records tell which threads have inherited the event. */
void stream_note_fork(struct stream *stream, pid_t parent, pid_t child, uint64_t time);
void stream_note_exit(struct stream *stream, pid_t tid, bool leader);
void stream_note_exec(struct stream *stream, pid_t tid);
/* Closes the descriptors of threads that have ended along with all their heirs. */
void stream_close_ended(struct stream *stream);

void stream_enable(struct stream *stream, bool enabled);

/* Of the threads that it is attached to, those that they have already started keep theirs. */
void stream_set_period(struct stream *stream, int cpu, uint64_t period);

#define STREAM_READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* Since its start. On threads, an event is enabled wherever they run, so that time says nothing. */
struct stream_reading {
	uint64_t enabled, running;
	uint64_t lost; /* 0 if the kernel keeps no count */
	bool stuck;    /* it is pinned, and has found no counter */
};

/* Interrupts each CPU. With `only`, it reads on the CPUs that this other stream is on. */
struct stream_reading stream_read(const struct stream *stream, const struct stream *only);
