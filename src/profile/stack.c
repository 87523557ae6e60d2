#include "profile/stack.h"

struct stack *stack_hold(struct stack *stack)
{
	if (stack)
		stack->references++;
	return stack;
}

struct stack *stacks_root(struct stacks *stacks, bool cut)
{
	struct stack *root = &stacks->roots[cut];

	root->siblings = &stacks->all;
	root->cut = cut;
	return stack_hold(root);
}

static uint64_t key_of(const struct stack *caller, const struct location *location)
{
	return hash_mix(hash_mix(0, (uintptr_t)caller), (uintptr_t)location);
}

struct stack *stack_extend(struct stack *caller, struct location *location)
{
	uint64_t key = key_of(caller, location);
	struct stack *stack = hash_get(caller->siblings, key);

	if (stack) {
		/* It holds both itself. */
		caller->references--;
		location->references--;
		return stack_hold(stack);
	}
	stack = NEW(struct stack);
	*stack = (struct stack){ .caller = caller,
				 .location = location,
				 .outermost = caller->location ? caller->outermost : location,
				 .siblings = caller->siblings,
				 .references = 1,
				 .cut = caller->cut };
	hash_set(stack->siblings, key, stack);
	return stack;
}

void stack_drop(struct stack *stack)
{
	while (stack && !--stack->references && stack->caller) {
		struct stack *caller = stack->caller;

		hash_remove(stack->siblings, key_of(caller, stack->location), stack);
		location_drop(stack->location);
		free(stack);
		stack = caller;
	}
}

bool stack_is_whole(const struct stack *stack, const struct location *leaf)
{
	const struct function *outermost = (stack->location ? stack->outermost : leaf)->function;

	return !stack->cut || (outermost && outermost->starts_thread);
}
