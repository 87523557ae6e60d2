#include "code/cfi_expression.h"

#include <dwarf.h>

#define DEEPEST 16

struct machine {
	uint64_t stack[DEEPEST];
	size_t depth;
	bool failed;
};

static void push(struct machine *machine, uint64_t value)
{
	machine->failed |= machine->depth == DEEPEST;
	if (!machine->failed)
		machine->stack[machine->depth++] = value;
}

static uint64_t pop(struct machine *machine)
{
	machine->failed |= !machine->depth;
	return machine->failed ? 0 : machine->stack[--machine->depth];
}

static void push_register(struct machine *machine, const struct expression_context *context,
			  uint64_t number, uint64_t offset)
{
	if (number == context->pc_number)
		push(machine, context->registers->pc + offset);
	else if (registers_have(context->registers, number))
		push(machine, context->registers->values[number] + offset);
	else
		machine->failed = true;
}

static bool combine(unsigned operation, uint64_t a, uint64_t b, uint64_t *result)
{
	const struct {
		unsigned operation;
		uint64_t result;
	} results[] = {
		{ DW_OP_plus, a + b },
		{ DW_OP_minus, a - b },
		{ DW_OP_mul, a * b },
		{ DW_OP_and, a & b },
		{ DW_OP_or, a | b },
		{ DW_OP_xor, a ^ b },
		{ DW_OP_shl, b < 64 ? a << b : 0 },
		{ DW_OP_shr, b < 64 ? a >> b : 0 },
		{ DW_OP_eq, a == b },
		{ DW_OP_ne, a != b },
		{ DW_OP_ge, (int64_t)a >= (int64_t)b },
		{ DW_OP_gt, (int64_t)a > (int64_t)b },
		{ DW_OP_le, (int64_t)a <= (int64_t)b },
		{ DW_OP_lt, (int64_t)a < (int64_t)b },
	};

	for (size_t i = 0; i < ARRAY_SIZE(results); i++) {
		if (results[i].operation == operation) {
			*result = results[i].result;
			return true;
		}
	}
	return false;
}

static void work_on_stack(struct machine *machine, const Dwarf_Op *operation,
			  const struct expression_context *context)
{
	uint64_t top = pop(machine);

	switch (operation->atom) {
	case DW_OP_drop:
		return;
	case DW_OP_dup:
		push(machine, top);
		break;
	case DW_OP_plus_uconst:
		top += operation->number;
		break;
	case DW_OP_deref:
		machine->failed |= !stack_copy_read(context->stack, top, &top);
		break;
	default:
		machine->failed |= !combine(operation->atom, pop(machine), top, &top);
		break;
	}
	push(machine, top);
}

bool expression_evaluate(const Dwarf_Op *operations, size_t count,
			 const struct expression_context *context, uint64_t *result, bool *is_value)
{
	struct machine machine = { .depth = 0 };

	*is_value = false;
	for (size_t i = 0; i < count && !machine.failed; i++) {
		const Dwarf_Op *each = &operations[i];
		unsigned atom = each->atom;

		*is_value = atom == DW_OP_stack_value || atom == DW_OP_regx;
		if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
			push(&machine, atom - DW_OP_lit0);
		else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
			push(&machine, each->number);
		else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
			push_register(&machine, context, atom - DW_OP_breg0, each->number);
		else if (atom == DW_OP_bregx || atom == DW_OP_regx)
			push_register(&machine, context, each->number,
				      *is_value ? 0 : each->number2);
		else if (atom == DW_OP_call_frame_cfa)
			push(&machine, context->frame_address);
		else if (!*is_value && atom != DW_OP_nop)
			work_on_stack(&machine, each, context);
	}
	*result = pop(&machine);
	return !machine.failed;
}
