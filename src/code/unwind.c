#include "code/unwind.h"

#define WORD UINT64_C(8)
/* Made-up tables could keep one walk busy for a second. Real frames cost under a thousand each,
 * once. */
#define MOST_WORK (128u << 10)

struct walk {
	struct unwinder *unwinder;
	struct unwind_input *input;
	struct unwind_visitor *visitor;
	uint64_t first_fp;
	uint64_t spare_at; /* where that register is, if it has not been read yet; or 0 */
	bool interrupted;  /* the frame stopped at its pc, and is not in a call */
	bool sp_is_rough;  /* it follows from a frame record that may be anywhere in its frame */
};

void unwinder_deinit(struct unwinder *unwinder)
{
	rule_cache_deinit(&unwinder->rules);
	vec_deinit(&unwinder->steps);
}

static struct unwind_rule find_rule(struct unwinder *unwinder, const struct unwind_place *place,
				    bool interrupted)
{
	return place->cfi ? cfi_rule(place->cfi, &unwinder->rules, place->offset, interrupted)
			  : (struct unwind_rule){ 0 };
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

/* Few rules need it, and it is often in a cache line that the walk would not touch otherwise. */
static void restore_spare(struct walk *walk)
{
	struct unwind_input *input = walk->input;

	if (walk->spare_at)
		restore(&input->registers, input->architecture->spare, &input->stack,
			TAKE_OR(walk->spare_at, 0));
}

static bool apply_rule(struct walk *walk, struct unwind_rule rule, struct unwind_step *step)
{
	const struct architecture *architecture = walk->input->architecture;
	struct registers *registers = &walk->input->registers;
	const struct stack_copy *stack = &walk->input->stack;

	if (rule.base == architecture->spare)
		restore_spare(walk);

	uint64_t frame = registers->values[rule.base] + (uint64_t)(int64_t)rule.offset;
	uint64_t sp = registers->values[architecture->sp], pc = registers->values[architecture->ra];

	if (walk->sp_is_rough && rule.base == architecture->sp && rule.fp &&
	    registers_have(registers, architecture->fp))
		frame = registers->values[architecture->fp] - (uint64_t)(int64_t)rule.fp;
	if (!registers_have(registers, rule.base) || frame < sp + !walk->interrupted ||
	    !(rule.ra ? stack_copy_read(stack, frame + (uint64_t)(int64_t)rule.ra, &pc)
		      : registers_have(registers, architecture->ra)))
		return false;
	if (rule.ra && (rule.base == architecture->sp || rule.base == architecture->fp))
		step->pc_at = frame + (uint64_t)(int64_t)rule.ra;
	step->needs_fp = rule.base == architecture->fp;
	if (rule.fp)
		restore(registers, architecture->fp, stack,
			step->fp_at = frame + (uint64_t)(int64_t)rule.fp);
	if (rule.spare)
		walk->spare_at = frame + (uint64_t)(int64_t)rule.spare;
	registers->known &= REGISTER_BIT(architecture->fp) | REGISTER_BIT(architecture->spare);
	registers_set(registers, architecture->sp, frame);
	registers->pc = pc & architecture->code_mask;
	walk->sp_is_rough = false;
	return true;
}

static bool follow_frame_pointer(struct walk *walk, struct unwind_step *step)
{
	const struct architecture *architecture = walk->input->architecture;
	struct registers *registers = &walk->input->registers;
	uint64_t record = registers->values[architecture->fp], fp, pc;

	if (!registers_have(registers, architecture->fp) || record % WORD ||
	    record < registers->values[architecture->sp] ||
	    !stack_copy_read(&walk->input->stack, record, &fp) ||
	    !stack_copy_read(&walk->input->stack, record + WORD, &pc))
		return false;
	step->needs_fp = true;
	step->fp_at = record;
	step->pc_at = record + WORD;
	registers->known = walk->spare_at = 0;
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

	for (; index < input->chain_length && room && walk->unwinder->rules.work < MOST_WORK;
	     index++, room--) {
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

static bool take_step(struct walk *walk, struct unwind_rule rule, const struct unwind_place *place,
		      struct unwind_step *step)
{
	struct unwind_input *input = walk->input;

	if (rule.kind == RULE_PLAIN)
		return apply_rule(walk, rule, step);
	if (rule.kind == RULE_NONE)
		return !place->is_opaque && follow_frame_pointer(walk, step);
	walk->sp_is_rough = false;
	restore_spare(walk);
	return cfi_step(place->cfi, &walk->unwinder->rules, place->offset, &input->registers,
			&input->stack) &&
	       (rule.kind == RULE_SIGNAL ||
		input->registers.values[input->architecture->sp] >= step->sp + !walk->interrupted);
}

/*
 * How many of the trail's frames would still lead to its outermost. A walk has to wait for each
 * word before it knows where the next is; here they are all on their way from memory at once.
 */
static size_t count_intact(const unwind_trail *trail, const struct unwind_input *input)
{
	size_t count = MIN(trail->count, 1);

	for (uint64_t word; count < trail->count; count++) {
		const struct unwind_step *step = &trail->items[count], *caller = step - 1;

		if (!stack_copy_read(&input->stack, step->pc_at, &word) ||
		    (word & input->architecture->code_mask) != caller->pc ||
		    (step->fp_at &&
		     (!stack_copy_read(&input->stack, step->fp_at, &word) || word != caller->fp)))
			break;
	}
	return count;
}

/* `ahead` is the number of the trail's frames that the walk has not passed yet. */
static bool meets_trail(const struct walk *walk, const struct unwind_step *here,
			const unwind_trail *trail, size_t *ahead)
{
	while (*ahead && trail->items[*ahead - 1].sp < here->sp)
		--*ahead;
	if (!*ahead)
		return false;

	const struct unwind_step *step = &trail->items[*ahead - 1];

	return step->sp == here->sp && step->pc == here->pc &&
	       walk->unwinder->steps.count + *ahead <= MOST_FRAMES &&
	       (!step->needs_fp ||
		(step->fp == here->fp &&
		 registers_have(&walk->input->registers, walk->input->architecture->fp)));
}

static void extend_trail(unwind_trail *trail, const struct unwinder *unwinder)
{
	trail->count = unwinder->skipped;
	for (size_t i = unwinder->steps.count; i-- > 0 && unwinder->steps.items[i].pc_at;) {
		struct unwind_step step = unwinder->steps.items[i];
		bool caller_needs_fp = trail->count && vec_last(trail).needs_fp;

		step.needs_fp |= caller_needs_fp && !step.fp_at;
		step.fp_at = caller_needs_fp ? step.fp_at : 0;
		vec_push(trail, step);
	}
}

static bool follow_frames(struct walk *walk, const unwind_trail *trail)
{
	struct unwinder *unwinder = walk->unwinder;
	const struct architecture *architecture = walk->input->architecture;
	const struct registers *registers = &walk->input->registers;
	size_t ahead = count_intact(trail, walk->input);

	for (size_t room = MOST_FRAMES; room-- && unwinder->rules.work < MOST_WORK;) {
		struct unwind_step step = { .pc = registers->pc,
					    .sp = registers->values[architecture->sp],
					    .fp = registers->values[architecture->fp] };
		bool is_ordinary = !walk->interrupted && !walk->sp_is_rough;
		struct unwind_place place;

		if (is_ordinary && meets_trail(walk, &step, trail, &ahead)) {
			unwinder->skipped = ahead;
			return true;
		}
		/* A call may end its function, so the return address is no guide. */
		if (!walk->visitor->visit(walk->visitor, step.pc - !walk->interrupted, &place))
			return false;

		struct unwind_rule rule = find_rule(unwinder, &place, walk->interrupted);

		if (rule.kind == RULE_SIGNAL && !walk->interrupted)
			walk->visitor->amend(walk->visitor);

		bool is_last = rule.kind == RULE_OUTERMOST,
		     goes_on = !is_last && take_step(walk, rule, &place, &step);

		step.pc_at = !is_ordinary ? 0 : is_last ? UINT64_MAX : step.pc_at;
		vec_push(&unwinder->steps, step);
		if (is_last)
			return true;
		if (!goes_on) {
			size_t index = has_frame_record(architecture, rule, &place)
					       ? find_in_chain(walk)
					       : 0;

			vec_last(&unwinder->steps).pc_at = 0;
			return index && follow_chain(walk, index, room);
		}
		walk->interrupted = rule.kind == RULE_SIGNAL;
	}
	return false;
}

bool unwind(struct unwinder *unwinder, struct unwind_input *input, struct unwind_visitor *visitor,
	    unwind_trail *trail)
{
	struct walk walk = { unwinder, input, visitor, .interrupted = true };
	bool is_whole;

	unwinder->steps.count = unwinder->skipped = unwinder->rules.work = 0;
	if (input->architecture) {
		walk.first_fp = input->registers.values[input->architecture->fp];
		is_whole = follow_frames(&walk, trail);
	} else {
		is_whole = follow_chain(&walk, 0, MOST_FRAMES);
	}
	if (is_whole)
		extend_trail(trail, unwinder);
	else
		trail->count = 0;
	return is_whole;
}
