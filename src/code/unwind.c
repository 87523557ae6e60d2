#include "code/unwind.h"

#include "base/hash.h"

#define CACHED_RULES (1u << 15)
#define WORD UINT64_C(8)

struct cached_rule {
	uint64_t key;
	struct unwind_rule rule;
};

struct walk {
	struct unwinder *unwinder;
	struct unwind_input *input;
	struct unwind_visitor *visitor;
	uint64_t first_fp;
	bool interrupted; /* the frame stopped at its pc, and is not in a call */
	bool sp_is_rough; /* it follows from a frame record that may be anywhere in its frame */
};

void unwinder_deinit(struct unwinder *unwinder)
{
	REPLACE(unwinder->rules, NULL);
}

static struct unwind_rule find_rule(struct unwinder *unwinder, const struct unwind_place *place,
				    bool interrupted)
{
	if (!place->cfi)
		return (struct unwind_rule){ 0 };
	if (!unwinder->rules)
		unwinder->rules = xcalloc(CACHED_RULES, sizeof(*unwinder->rules));

	/* No file has 2^38 bytes of code, so the key is exact. */
	uint64_t key = cfi_serial(place->cfi) << 39 | (place->offset << 1 | interrupted);
	struct cached_rule *pair = &unwinder->rules[hash_mix(0, key) % (CACHED_RULES / 2) * 2];

	if (pair[0].key == key)
		return pair[0].rule;
	if (pair[1].key == key)
		return pair[1].rule;

	/* Most places where a thread is interrupted come once, and must not push out the calls. */
	if (!interrupted)
		pair[1] = pair[0];
	pair[interrupted] =
		(struct cached_rule){ key, cfi_rule(place->cfi, place->offset, interrupted) };
	return pair[interrupted].rule;
}

/* Whether the frame pointer leads to the caller's one, and the return address beside it. */
static bool has_frame_record(const struct architecture *architecture, struct unwind_rule rule,
			     const struct unwind_place *place)
{
	if (rule.kind != RULE_PLAIN)
		return rule.kind == RULE_NONE && !place->is_opaque;
	return rule.fp && rule.ra == rule.fp + (int)WORD &&
	       (architecture->has_link ||
		(rule.base == architecture->fp && rule.offset == -rule.fp));
}

/* One that is saved below the stack pointer has been popped again, and has its value. */
static void restore(struct registers *registers, unsigned number, const struct stack_copy *stack,
		    uint64_t address)
{
	if (stack_copy_read(stack, address, &registers->values[number]))
		registers->known |= REGISTER_BIT(number);
	else if (address >= stack->start)
		registers->known &= ~REGISTER_BIT(number);
}

static bool apply_rule(struct walk *walk, struct unwind_rule rule)
{
	const struct architecture *architecture = walk->input->architecture;
	struct registers *registers = &walk->input->registers;
	const struct stack_copy *stack = &walk->input->stack;
	uint64_t frame = registers->values[rule.base] + (uint64_t)(int64_t)rule.offset;
	uint64_t sp = registers->values[architecture->sp], pc = registers->values[architecture->ra];

	if (walk->sp_is_rough && rule.base == architecture->sp && rule.fp &&
	    registers_have(registers, architecture->fp))
		frame = registers->values[architecture->fp] - (uint64_t)(int64_t)rule.fp;
	if (!registers_have(registers, rule.base) || frame < sp + !walk->interrupted ||
	    !(rule.ra ? stack_copy_read(stack, frame + (uint64_t)(int64_t)rule.ra, &pc)
		      : registers_have(registers, architecture->ra)))
		return false;
	if (rule.fp)
		restore(registers, architecture->fp, stack, frame + (uint64_t)(int64_t)rule.fp);
	if (rule.spare)
		restore(registers, architecture->spare, stack,
			frame + (uint64_t)(int64_t)rule.spare);
	registers->known &= REGISTER_BIT(architecture->fp) | REGISTER_BIT(architecture->spare);
	registers_set(registers, architecture->sp, frame);
	registers->pc = pc & architecture->code_mask;
	walk->sp_is_rough = false;
	return true;
}

static bool follow_frame_pointer(struct walk *walk)
{
	const struct architecture *architecture = walk->input->architecture;
	struct registers *registers = &walk->input->registers;
	uint64_t record = registers->values[architecture->fp], fp, pc;

	if (!registers_have(registers, architecture->fp) || record % WORD ||
	    record < registers->values[architecture->sp] ||
	    !stack_copy_read(&walk->input->stack, record, &fp) ||
	    !stack_copy_read(&walk->input->stack, record + WORD, &pc))
		return false;
	registers->known = 0;
	registers_set(registers, architecture->fp, fp);
	registers_set(registers, architecture->sp, record + 2 * WORD);
	registers->pc = pc & architecture->code_mask;
	walk->sp_is_rough = architecture->has_link;
	return true;
}

/* Where in its chain the kernel has the return address of our frame's record; 0 if nowhere. */
static size_t find_in_chain(const struct walk *walk)
{
	const struct unwind_input *input = walk->input;
	uint64_t wanted = input->registers.values[input->architecture->fp], record = walk->first_fp;

	for (size_t index = 1; index < input->chain_length &&
			       registers_have(&input->registers, input->architecture->fp);
	     index++) {
		uint64_t pc;

		if (record == wanted)
			return index;
		if (!stack_copy_read(&input->stack, record + WORD, &pc) ||
		    (pc ^ input->chain[index]) & input->architecture->code_mask ||
		    !stack_copy_read(&input->stack, record, &record))
			break;
	}
	return 0;
}

/* With an architecture, it stops at a frame that the chain would go wrong in. */
static bool follow_chain(const struct walk *walk, size_t index, size_t room)
{
	const struct unwind_input *input = walk->input;

	for (; index < input->chain_length && room; index++, room--) {
		struct unwind_place place;

		if (!walk->visitor->visit(walk->visitor, input->chain[index] - (index > 0), &place))
			return false;
		if (!input->architecture)
			continue;

		struct unwind_rule rule = find_rule(walk->unwinder, &place, false);

		if (!has_frame_record(input->architecture, rule, &place))
			return rule.kind == RULE_OUTERMOST;
	}
	return false;
}

static bool step(struct walk *walk, struct unwind_rule rule, const struct unwind_place *place)
{
	struct unwind_input *input = walk->input;
	uint64_t sp = input->registers.values[input->architecture->sp];

	if (rule.kind == RULE_PLAIN)
		return apply_rule(walk, rule);
	if (rule.kind == RULE_NONE)
		return !place->is_opaque && follow_frame_pointer(walk);
	walk->sp_is_rough = false;
	return cfi_step(place->cfi, place->offset, &input->registers, &input->stack) &&
	       (rule.kind == RULE_SIGNAL ||
		input->registers.values[input->architecture->sp] >= sp + !walk->interrupted);
}

/*
 * Each step waits for memory that another CPU wrote, and only then knows where the next will read.
 * But the next stack is mostly the same thread's, with its frames in the same places.
 */
static void prefetch_frames(struct unwinder *unwinder, const struct stack_copy *stack)
{
	for (size_t i = 0; i < 4 && i * 64 < stack->size; i++)
		__builtin_prefetch(stack->bytes + i * 64);
	for (size_t i = 0; i < unwinder->place_count; i++)
		if (unwinder->places[i] - stack->start < stack->size)
			__builtin_prefetch(stack->bytes + (unwinder->places[i] - stack->start));
	unwinder->place_count = 0;
}

bool unwind(struct unwinder *unwinder, struct unwind_input *input, struct unwind_visitor *visitor)
{
	const struct architecture *architecture = input->architecture;
	struct walk walk = { unwinder, input, visitor, .interrupted = true };

	if (!architecture)
		return follow_chain(&walk, 0, MOST_FRAMES);
	prefetch_frames(unwinder, &input->stack);
	walk.first_fp = input->registers.values[architecture->fp];
	for (size_t room = MOST_FRAMES; room--;) {
		struct unwind_place place;

		/* A call may be its function's last instruction, so the return address is no guide.
		 */
		if (!visitor->visit(visitor, input->registers.pc - !walk.interrupted, &place))
			return false;

		struct unwind_rule rule = find_rule(unwinder, &place, walk.interrupted);

		if (rule.kind == RULE_OUTERMOST)
			return true;
		if (rule.kind == RULE_SIGNAL && !walk.interrupted)
			visitor->amend(visitor);
		if (!step(&walk, rule, &place)) {
			size_t index = has_frame_record(architecture, rule, &place)
					       ? find_in_chain(&walk)
					       : 0;

			return index && follow_chain(&walk, index, room);
		}
		if (unwinder->place_count < PREFETCHED_FRAMES)
			unwinder->places[unwinder->place_count++] =
				input->registers.values[architecture->sp] - WORD;
		walk.interrupted = rule.kind == RULE_SIGNAL;
	}
	return false;
}
