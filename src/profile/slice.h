/*
 * What one event's samples added up to over a span of time. A slice never changes, and holds
 * references to all that its entries point at. Its own references are counted under the profile's
 * lock; only the model thread makes and destroys one.
 */
#pragma once

#include "profile/stack.h"
#include "source/count.h"
#include "task/tasks.h"

/* What has been given up to save memory, in the order in which it goes. */
enum detail {
	DETAIL_CPU = 1 << 0,
	DETAIL_THREAD = 1 << 1,
	DETAIL_DEAD_PROCESS = 1 << 2, /* exited processes are folded into their command */
	DETAIL_INSTRUCTION = 1 << 3,
	DETAIL_PROCESS = 1 << 4, /* and so are the living */
	DETAIL_CGROUP = 1 << 5,
	DETAIL_STACK = 1 << 6,	   /* also where none was collected */
	DETAIL_ALL = (1 << 7) - 1, /* of those that a merge can give up */
	DETAIL_RARE_COMMAND = 1 << 7,
	DETAIL_RARE_FUNCTION = 1 << 8,
};

#define CPU_FOLDED 0x3fff /* also where it is not known */

struct entry {
	struct location *location;
	struct stack *stack; /* of its callers; NULL only where the slice lacks stacks */
	struct task *task;
	struct location *data; /* that it touched, or NULL */
	uint64_t period;
	uint64_t samples : 42, cpu : 14;
	uint64_t source : 8; /* of that data, as memory.h has it */
};

/* What a thread was doing. Every sample of an ordinary event is of a running one. */
enum state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_SLEEPING,
	STATE_DISK,
	STATE_IDLE, /* sleeping, in a thread that does little else */
	STATE_COUNT,
};

/* A wait's `source` has its state, beside a level that no memory has. Its `data` is its lock. */
#define SOURCE_OF_WAIT 15

static inline bool entry_is_of_waits(const struct entry *entry)
{
	return entry->source % 16 == SOURCE_OF_WAIT;
}

static inline enum state entry_state(const struct entry *entry)
{
	return entry_is_of_waits(entry) ? entry->source / 16 : STATE_RUNNING;
}

/* What is known of a span apart from its entries. Spans are summed member by member. */
struct totals {
	uint64_t duration;
	uint64_t lost, throttles;
	uint64_t period;	    /* of all that was sampled, in the target or not */
	struct count turns;	    /* for how long it had a counter; without a count */
	uint64_t switches, skipped; /* the waits that began, and those of them without a sample */
	uint64_t busy;		    /* for cycles, the time that the CPUs were busy; otherwise 0 */
};

struct slice {
	unsigned references;
	unsigned event;
	unsigned lacks; /* enum detail */
	uint64_t start, end;
	struct totals totals;
	uint64_t period;   /* of its entries */
	size_t bytes;	   /* an estimate that includes what only this slice may be keeping */
	size_t task_bytes; /* the part of that for tasks which have ended */
	VEC(struct entry) entries;
};

typedef VEC(struct slice *) slice_vec;

struct slice *slice_create(unsigned event, uint64_t start, uint64_t end);
static inline void slice_add(struct slice *slice, const struct entry *entry)
{
	vec_push(&slice->entries, *entry);
	slice->period += entry->period;
}

/* Estimates its bytes, once all entries are in. A reader may already be counting it. */
void slice_seal(struct slice *slice);
/* Needs no lock. Takes out the entries that keep nothing alive, before it is destroyed. */
void slice_loosen(struct slice *slice);
void slice_destroy(struct slice *slice, struct tasks *tasks);

/* A new slice with the sum of these, oldest first, and without the details in `lacks`. */
struct slice *slice_merge(struct slice *const *slices, size_t count, unsigned lacks,
			  struct tasks *tasks);

/* For how many slices the two lists start alike. */
size_t slices_count_shared(const slice_vec *a, const slice_vec *b);
/* The event's first slice that ends at or after `time`, or else its last; NULL if it has none. */
const struct slice *slices_find(const slice_vec *slices, unsigned event, uint64_t time);
/* Its last slice that ends at or before `time`, or NULL. */
const struct slice *slices_find_before(const slice_vec *slices, unsigned event, uint64_t time);

#define ENTRIES_AHEAD 18

/* A large slice's entries point all over memory. Returns whether there are that many more. */
static inline bool slice_prefetch(const struct slice *slice, const struct entry *entry)
{
	if (slice->entries.items + slice->entries.count - entry <= ENTRIES_AHEAD)
		return false;
	prefetch_up_to(entry[ENTRIES_AHEAD].location, references);
	prefetch_up_to(entry[ENTRIES_AHEAD].task, references);
	prefetch(entry[ENTRIES_AHEAD].stack);
	return true;
}

/* The same, and the function of an entry that is nearer. */
static inline bool slice_prefetch_function(const struct slice *slice, const struct entry *entry)
{
	if (!slice_prefetch(slice, entry))
		return false;

	const struct function *function = entry[ENTRIES_AHEAD * 2 / 3].location->function;

	prefetch_up_to(function, code);
	return true;
}

static inline uint64_t slice_middle(const struct slice *slice)
{
	return slice->start + (slice->end - slice->start) / 2;
}

void totals_add(struct totals *sum, const struct totals *part);
