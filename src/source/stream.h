/*
 * One perf event, open on a set of CPUs, with a ring for each.
 *
 * Where the machine allows it, the event watches whole CPUs. Otherwise it is attached to threads,
 * one descriptor for each thread and CPU, and their future children inherit it. Only the model
 * thread uses a stream, but it may lend each ring to a collector.
 */
#pragma once

#include "base/hash.h"
#include "source/machine.h"
#include "source/ring.h"

struct stream {
	struct perf_event_attr attr;
	VEC(struct ring) rings;
	size_t pages;
	uint32_t wake_bytes;
	bool per_thread;
	int_vec thread_fds;
	struct hash covered;  /* for each thread that has the event, since when */
	int_vec lost_leaders; /* the last few that had it and exited */
};

/*
 * Returns 0 or an errno value; ENOBUFS if not even small rings fit the locked-memory limit.
 * A ring wakes its reader at `wake_bytes`, or at half full if that is 0.
 */
int stream_init(struct stream *stream, const struct perf_event_attr *attr, const int_vec *cpus,
		bool per_thread, size_t pages, uint32_t wake_bytes);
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
/* The kernel's count of dropped records; 0 if it keeps none. */
uint64_t stream_read_lost(const struct stream *stream);
