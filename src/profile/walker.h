/*
 * A collector's stacks during one slice. A sample's stack dies with its ring, so it is walked at
 * once, and kept in a tree until the slice is cut; only then does the model thread intern it.
 */
#pragma once

#include "code/unwind.h"
#include "profile/stack.h"
#include "source/record.h"

struct walked_frame {
	struct object *object;
	uint64_t offset;
};

/* A stack's innermost frame, or else the data that a sample with that stack touched. */
struct walked {
	const struct walked *caller; /* NULL in a root, and for data without a stack */
	struct walked_frame frame;   /* without an object in a root */
	uint64_t key;		     /* as in struct stack */
	bool cut, is_data;
	uint8_t source; /* of the data */
};

#define WALKER_TRAILS 32

/* The latest walk of some threads. */
struct trail {
	unwind_trail steps;
	VEC(uint64_t) keys; /* of its root, and of its stack as far as each frame */
	/* Its steps hold for this code from this time on. */
	uint64_t version, from;
	uint64_t cuts; /* the profile's, which are in the keys */
	const struct object *jit;
};

/* A zeroed one is ready. */
struct walker {
	struct unwinder unwinder;
	VEC(struct walked_frame) frames; /* that the latest walk visited, the innermost first */
	struct trail trails[WALKER_TRAILS];
	struct hash known; /* by key */
	VEC(struct walked *) slabs;
	size_t count;	 /* in the slabs */
	uint64_t wanted; /* the address that the model thread must find out about */
};

struct locator;
struct task;

void walker_deinit(struct walker *walker);
/* The table must be empty. */
void walker_forget(struct walker *walker);

/*
 * The callers of the sample's own place. Like locate_sample(), it returns NULL if something must be
 * found out first, unless `final`.
 */
const struct walked *walker_walk(struct walker *walker, const struct locator *locator,
				 const struct task *task, const struct sample *sample, bool final);
/* `stack` may be NULL. */
const struct walked *walker_add_data(struct walker *walker, const struct walked *stack,
				     struct walked_frame data, uint8_t source);
