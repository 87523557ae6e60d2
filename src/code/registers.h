/* A thread's registers and a copy of its stack, as a walk from frame to frame sees them. */
#pragma once

#include "base/cursor.h"

/* In DWARF's numbering. */
#define REGISTER_COUNT 32
#define REGISTER_BIT(number) (UINT64_C(1) << (number))

struct architecture {
	unsigned machine; /* EM_X86_64 and so on */
	uint8_t sp, fp, ra;
	uint8_t spare;	    /* the one other register that is followed from frame to frame */
	bool has_link;	    /* a call leaves the return address in `ra`, not on the stack */
	uint64_t code_mask; /* without the bits that sign a return address */

	uint64_t sampled;     /* perf's mask of the registers that a walk can use */
	const int8_t *number; /* for each of perf's; -1 for the program counter, -2 for no use */
};

struct registers {
	uint64_t pc;
	uint64_t known; /* a bit for each value */
	uint64_t values[REGISTER_COUNT];
};

struct stack_copy {
	uint64_t start;
	const uint8_t *bytes;
	size_t size;
};

/* NULL if its stacks cannot be walked. */
const struct architecture *architecture_of(unsigned machine);
/* By the name that uname gives it. */
const struct architecture *architecture_named(const char *name);
/* From a sample's registers, of which there is one for each bit of `mask`. */
bool registers_load(struct registers *registers, const struct architecture *architecture,
		    uint64_t mask, const uint64_t *values);

static inline bool registers_have(const struct registers *registers, uint64_t number)
{
	return number < REGISTER_COUNT && registers->known & REGISTER_BIT(number);
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= REGISTER_BIT(number);
}

static inline bool stack_copy_read(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - stack->start;

	if (offset >= stack->size || stack->size - offset < sizeof(*word))
		return false;
	memcpy(word, stack->bytes + offset, sizeof(*word));
	return true;
}
