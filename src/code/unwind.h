/*
 * The walk up a user stack: by call frame information where there is some, and otherwise by the
 * frame pointer, frame by frame. Where the copy of the stack ends, the kernel's own walk of the
 * frame pointers carries on for as long as the frames are known to have them.
 *
 * A thread's outer frames are mostly as they were at its last sample. So a walk leaves a trail, and
 * the next one ends where it meets that, if every word that led on from there is still the same.
 *
 * An unwinder belongs to one thread, and keeps the rules that it has used.
 */
#pragma once

#include "code/cfi.h"

#define MOST_FRAMES 1024

struct unwind_input {
	const struct architecture *architecture; /* NULL where there is only the chain */
	struct registers registers;
	struct stack_copy stack;
	const uint64_t *chain; /* the kernel's: the program counter, then return addresses */
	size_t chain_length;
};

/* What is at an address. */
struct unwind_place {
	struct cfi *cfi; /* or NULL */
	uint64_t offset;
	bool is_opaque; /* it may well lack a frame pointer, and nothing more is known */
};

struct unwind_visitor {
	/* Called for each frame, from the innermost. Returns false if the address is not in code.
	 */
	bool (*visit)(struct unwind_visitor *visitor, uint64_t address, struct unwind_place *place);
	/* Moves the latest frame from within a call to the return address itself. */
	void (*amend)(struct unwind_visitor *visitor);
};

/* A frame as a walk came to it, and where it read the next one's registers. */
struct unwind_step {
	uint64_t pc, sp, fp;
	uint64_t
		pc_at; /* 0 if it took more than that and the frame pointer; all ones in the last */
	uint64_t fp_at; /* 0 if that stayed as it was, or, on a trail, is of no use further on */
	bool needs_fp;	/* this step does; on a trail, or any further on */
};

/* The outer frames of a whole walk, the outermost first. It must be emptied if any code changes. */
typedef VEC(struct unwind_step) unwind_trail;

/* A zeroed one is ready. */
struct unwinder {
	struct rule_cache rules;
	VEC(struct unwind_step) steps; /* of the latest walk, the innermost first */
	size_t skipped; /* its outer frames, which were as on the trail and so not visited */
};

void unwinder_deinit(struct unwinder *unwinder);
/* Returns whether the outermost frame was reached. It uses up the input's registers. */
bool unwind(struct unwinder *unwinder, struct unwind_input *input, struct unwind_visitor *visitor,
	    unwind_trail *trail);
