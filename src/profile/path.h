/* What a reader makes of an entry's stack: its functions in order, and whose code it is. */
#pragma once

#include "profile/slice.h"

/* Steps from the sample's own place outwards, until `location` is NULL. */
struct frames {
	struct location *location;
	const struct stack *rest;
};

static inline struct frames frames_of(const struct entry *entry)
{
	return (struct frames){ entry->location, entry->stack };
}

static inline void frames_next(struct frames *frames)
{
	const struct function *function = frames->location->function;
	const struct stack *rest = function && function->ends_stack ? NULL : frames->rest;

	*frames = rest ? (struct frames){ rest->location, rest->caller } : (struct frames){ 0 };
}

/* The entry as it would be if the sample had been in that frame. */
static inline struct entry at_frame(const struct entry *entry, const struct frames *frames)
{
	struct entry moved = *entry;

	moved.location = frames->location;
	return moved;
}

/* The outermost first. A function is NULL while its symbols load. */
typedef VEC(struct function *) function_vec;

/* With `inlined`, the functions that were inlined at each frame follow it. */
void path_of(function_vec *functions, const struct entry *entry, bool inlined);

/* The innermost frame in the program's own code, and how the time got from there to the sample. */
struct blame {
	struct location *own;	  /* the sample's own place if there is no such frame */
	struct function *through; /* the library's function that it called, or NULL */
	const char *way;	  /* or else a system call, "page fault" and the like, or NULL */
	struct function
		*caller; /* for a wait in a helper that any code may wait in: who did; or NULL */
};

struct blame blame_of(const struct entry *entry);
/* Whether any frame has yet to get its function. */
bool entry_is_loading(const struct entry *entry);
