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
	root->key = 1 + cut;
	return stack_hold(root);
}

struct stack *stacks_find(struct stacks *stacks, uint64_t key)
{
	return stack_hold(hash_get(&stacks->all, key));
}

struct stack *stack_extend(struct stack *caller, struct location *location, uint64_t key)
{
	struct stack *stack = xmalloc(sizeof(*stack));

	*stack = (struct stack){ .caller = caller,
				 .location = location,
				 .outermost = caller->location ? caller->outermost : location,
				 .siblings = caller->siblings,
				 .key = key,
				 .references = 1,
				 .cut = caller->cut };
	hash_set(stack->siblings, key, stack);
	return stack;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a stack */
uint64_t stack_shape(struct stack *stack)
{
	if (stack->shape || !stack->location)
		return stack->location ? stack->shape : stack->key;

	const struct function *function = stack->location->function;
	uint64_t shape =
		hash_mix(stack_shape(stack->caller), function ? function->key : stack->key);

	/* Unnamed generated code may yet turn out to be many functions. */
	if (function && function->catch_all)
		return hash_mix(shape, stack->key);
	if (function && (stack->caller->shape || !stack->caller->location))
		stack->shape = shape;
	return shape;
}

void stack_drop(struct stack *stack)
{
	while (stack && !--stack->references && stack->caller) {
		struct stack *caller = stack->caller;

		hash_remove(stack->siblings, stack->key, stack);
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
