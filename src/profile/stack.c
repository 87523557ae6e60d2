#include "profile/stack.h"

struct stack *stack_hold(struct stack *stack)
{
	if (stack)
		stack->references++;
	return stack;
}

void stacks_init(struct stacks *stacks)
{
	*stacks = (struct stacks){ .pool.size = sizeof(struct stack) };
	for (unsigned cut = 0; cut < ARRAY_SIZE(stacks->roots); cut++)
		stacks->roots[cut] =
			(struct stack){ .owner = stacks, .key = STACK_ROOT_KEY(cut), .cut = cut };
}

void stacks_deinit(struct stacks *stacks)
{
	hash_deinit(&stacks->all);
	pool_deinit(&stacks->pool);
}

struct stack *stacks_root(struct stacks *stacks, bool cut)
{
	return stack_hold(&stacks->roots[cut]);
}

struct stack *stacks_find(struct stacks *stacks, uint64_t key)
{
	return stack_hold(hash_get(&stacks->all, key));
}

struct stack *stack_extend(struct stack *caller, struct location *location, uint64_t key)
{
	struct stack *stack = pool_take(&caller->owner->pool);

	*stack = (struct stack){ .caller = caller,
				 .location = location,
				 .outermost = caller->location ? caller->outermost : location,
				 .owner = caller->owner,
				 .key = key,
				 .references = 1,
				 .cut = caller->cut };
	hash_set(&stack->owner->all, key, stack);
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

		hash_remove(&stack->owner->all, stack->key, stack);
		location_drop(stack->location);
		pool_give(&caller->owner->pool, stack);
		stack = caller;
	}
}

bool stack_is_whole(const struct stack *stack, const struct location *leaf)
{
	const struct function *outermost = (stack->location ? stack->outermost : leaf)->function;

	return !stack->cut || (outermost && outermost->starts_thread);
}
