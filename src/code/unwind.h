/*
 * The walk up a user stack: by call frame information where there is some, and otherwise by the
 * frame pointer, frame by frame. Where the copy of the stack ends, the kernel's own walk of the
 * frame pointers carries on for as long as the frames are known to have them.
 *
 * An unwinder belongs to one thread, and keeps the rules that it has used.
 */
#pragma once

#include "code/cfi.h"

#define MOST_FRAMES 1024
#define PREFETCHED_FRAMES 96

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

/* A zeroed one is ready. */
struct unwinder {
	struct cached_rule *rules;
	uint64_t places[PREFETCHED_FRAMES]; /* of the latest walk's frames */
	size_t place_count;
};

void unwinder_deinit(struct unwinder *unwinder);
/* Returns whether the outermost frame was reached. It uses up the input's registers. */
bool unwind(struct unwinder *unwinder, struct unwind_input *input, struct unwind_visitor *visitor);
