/*
 * Threads for slow jobs, started as they are needed.
 *
 * A job's `run` is called on a worker and touches only the job. The thread that owns the pool
 * hears the bell and calls workers_finish(), which gives each ended job back to it. A job may
 * never end (its file server is gone), so nobody waits for one: a pool that is destroyed lets its
 * busy threads clean up after themselves.
 */
#pragma once

#include "base/alloc.h"

struct job {
	void (*run)(struct job *job);
	void (*finish)(struct job *job); /* on the owner's thread, unless the pool was destroyed */
	void (*destroy)(struct job *job);
	struct job *next;
};

struct workers;

/* The pool rings its own copy of `bell`. */
struct workers *workers_create(unsigned most_threads, int bell);
void workers_destroy(struct workers *workers);

void workers_submit(struct workers *workers, struct job *job);
/* Finishes and destroys the jobs that have ended. Returns how many there were. */
size_t workers_finish(struct workers *workers);
