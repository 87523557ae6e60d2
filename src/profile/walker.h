/*
 * A collector's stacks during one slice. A sample's stack dies with its ring, so it is walked at
 * once, and kept by its hash until the slice is cut; only then does the model thread intern it.
 */
#pragma once

#include "code/unwind.h"
#include "profile/stack.h"
#include "source/record.h"

struct walked_frame {
	struct object *object;
	uint64_t offset;
};

struct walked {
	struct stack *interned; /* the model thread's, during a cut */
	uint32_t count;
	bool cut, has_stack;
	uint8_t source;
	struct walked_frame data;     /* its object is NULL if there is none */
	struct walked_frame frames[]; /* the innermost first, without the sample's own place */
};

/* A zeroed one is ready. */
struct walker {
	struct unwinder unwinder;
	VEC(struct walked_frame) frames;
	struct hash known;
	struct walked_frame data; /* of the sample that is to be walked next */
	uint8_t source;
	uint64_t wanted; /* the address that the model thread must find out about */
};

struct locator;
struct task;

void walker_deinit(struct walker *walker);
/* The table must be empty. */
void walker_forget(struct walker *walker);

/* Like locate_sample(), it returns NULL if something must be found out first, unless `final`. */
struct walked *walker_walk(struct walker *walker, const struct locator *locator,
			   const struct task *task, const struct sample *sample, bool final);
