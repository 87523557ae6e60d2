/* The DWARF expressions of call frame information. */
#pragma once

#include <elfutils/libdw.h>

#include "code/registers.h"

struct expression_context {
	const struct registers *registers;
	const struct stack_copy *stack;
	uint64_t frame_address;
	unsigned pc_number; /* of the register that stands for the program counter, if there is one
			     */
};

/*
 * Fails on what it needs and does not know, and on branches, which no compiler puts there.
 * `is_value` says that the result is the thing itself, not its address.
 */
bool expression_evaluate(const Dwarf_Op *operations, size_t count,
			 const struct expression_context *context, uint64_t *result,
			 bool *is_value);
