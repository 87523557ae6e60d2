#include "code/listing.h"

/* A longer jump's ends are never on one screen, so it gets no lane. */
#define LONGEST_DRAWN 120
/* Instructions looked at, in all, to tell loops from other backward jumps. */
#define LOOP_SEARCH_BUDGET 2000000

/* The jumps to one target. */
struct bundle {
	size_t target, first, last;
	uint8_t lane; /* its bit, or 0 */
};

typedef VEC(struct bundle) bundle_vec;

static void decode_all(struct listing *listing, const uint32_t *known, size_t known_count)
{
	struct disassembler *disassembler = listing->disassembler;
	bool out_of_step = false;

	for (size_t at = 0, next = 0; at < listing->size;) {
		struct instruction instruction;

		for (; next < known_count && known[next] <= at; next++)
			out_of_step &= known[next] != at;

		/* Real code does jump into an instruction, to skip a lock prefix. */
		size_t end = out_of_step && next < known_count ? MIN(known[next], listing->size)
							       : listing->size;

		disassembler->decode(disassembler, listing->bytes + at, end - at,
				     listing->start + at, &instruction);
		instruction.offset = (uint32_t)at;
		vec_push(&listing->instructions, instruction);
		out_of_step |= instruction.invalid || (next < known_count && known[next] > at + 1 &&
						       known[next] < at + instruction.length);
		if (out_of_step && next < known_count && known[next] < at + instruction.length)
			listing->instructions.count--;
		else
			at += instruction.length;
	}
}

size_t listing_find(const struct listing *listing, uint64_t offset)
{
	if (offset >= listing->size)
		return NO_INSTRUCTION;
	return vec_bisect(instruction, &listing->instructions, instruction->offset <= offset) - 1;
}

size_t listing_jump_target(const struct listing *listing, size_t index)
{
	const struct instruction *instruction = &listing->instructions.items[index];

	if (!instruction->direct || instruction->flow == FLOW_CALL)
		return NO_INSTRUCTION;
	return listing_find(listing, instruction->target - listing->start);
}

static bool falls_through(const struct instruction *instruction)
{
	return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_STOP;
}

size_t listing_predecessor(const struct listing *listing, size_t index)
{
	if (!index || listing->margins[index].is_target)
		return NO_INSTRUCTION;

	const struct instruction *before = &listing->instructions.items[index - 1];

	return falls_through(before) && before->flow != FLOW_CALL ? index - 1 : NO_INSTRUCTION;
}

/* Gives the bundles in order of target, and for each instruction the one it jumps to. */
static void bundle_jumps(struct listing *listing, const size_t *targets, bundle_vec *bundles,
			 size_t *bundle_at)
{
	size_t count = listing->instructions.count;

	for (size_t i = 0; i < count; i++)
		if (targets[i] != NO_INSTRUCTION)
			listing->margins[targets[i]].is_target = true;
	for (size_t i = 0; i < count; i++) {
		bundle_at[i] = bundles->count;
		if (listing->margins[i].is_target)
			vec_push(bundles, { i, i, i, 0 });
	}
	for (size_t i = 0; i < count; i++) {
		if (targets[i] == NO_INSTRUCTION)
			continue;

		struct bundle *bundle = &bundles->items[bundle_at[targets[i]]];

		bundle->first = MIN(bundle->first, i);
		bundle->last = MAX(bundle->last, i);
	}
}

static int compare_spans(const void *left, const void *right)
{
	const struct bundle *a = *(struct bundle *const *)left, *b = *(struct bundle *const *)right;

	if (a->last - a->first != b->last - b->first)
		return COMPARE(a->last - a->first, b->last - b->first);
	return COMPARE(a->target, b->target);
}

static void assign_lane(struct listing *listing, struct bundle *bundle)
{
	struct margin *margins = listing->margins;
	unsigned taken = bundle->first ? margins[bundle->first - 1].below : 0;

	for (size_t i = bundle->first; i <= bundle->last; i++)
		taken |= margins[i].below;

	unsigned lane = (unsigned)__builtin_ctz(~taken);

	if (lane >= LISTING_LANES)
		return;
	listing->lanes = MAX(listing->lanes, lane + 1);
	bundle->lane = (uint8_t)(1u << lane);
	for (size_t i = bundle->first; i < bundle->last; i++)
		margins[i].below |= bundle->lane;
	margins[bundle->target].touches |= bundle->lane;
}

static void assign_lanes(struct listing *listing, const bundle_vec *bundles)
{
	VEC(struct bundle *) shortest_first = { 0 };

	vec_foreach(bundle, bundles)
		if (bundle->last > bundle->first && bundle->last - bundle->first <= LONGEST_DRAWN)
			vec_push(&shortest_first, bundle);
	vec_sort(&shortest_first, compare_spans);
	vec_foreach(bundle, &shortest_first)
		assign_lane(listing, *bundle);
	vec_deinit(&shortest_first);
}

/*
 * Compilers also jump backwards to a shared exit, or out of a rare case. It is a loop only if
 * the target leads on to the jump. Gives the last such jump, or NO_INSTRUCTION.
 */
static size_t find_loop_end(const struct listing *listing, const size_t *targets,
			    const struct bundle *bundle, bool *reached)
{
	size_t end = NO_INSTRUCTION;
	bool anywhere = false; /* after a jump through a table */

	memset(reached + bundle->target, 0, bundle->last - bundle->target + 2);
	reached[bundle->target] = true;
	for (size_t i = bundle->target; i <= bundle->last; i++) {
		const struct instruction *instruction = &listing->instructions.items[i];

		if (!reached[i] && !anywhere)
			continue;
		reached[i + 1] |= falls_through(instruction);
		anywhere |= instruction->flow == FLOW_JUMP && !instruction->target;
		if (targets[i] == bundle->target)
			end = i;
		else if (targets[i] <= bundle->last)
			reached[targets[i]] = true;
	}
	return end;
}

static void find_loops(struct listing *listing, const size_t *targets, const bundle_vec *bundles)
{
	AUTO_FREE bool *reached = xcalloc(listing->instructions.count + 1, sizeof(bool));
	size_t budget = LOOP_SEARCH_BUDGET;

	vec_foreach(bundle, bundles) {
		size_t length = bundle->last - bundle->target;

		if (length > LONGEST_DRAWN && length > budget)
			continue;
		budget -= length > LONGEST_DRAWN ? length : 0;

		size_t end = find_loop_end(listing, targets, bundle, reached);

		if (end != NO_INSTRUCTION)
			vec_push(&listing->loops, { bundle->target, end });
	}
}

static void trace_jumps(struct listing *listing)
{
	size_t count = listing->instructions.count;
	AUTO_FREE size_t *targets = xcalloc(count, sizeof(size_t));
	AUTO_FREE size_t *bundle_at = xcalloc(count, sizeof(size_t));
	bundle_vec bundles = { 0 };

	listing->margins = xcalloc(count, sizeof(*listing->margins));
	for (size_t i = 0; i < count; i++)
		targets[i] = listing_jump_target(listing, i);
	vec_reserve(&bundles, 1);
	bundle_jumps(listing, targets, &bundles, bundle_at);
	assign_lanes(listing, &bundles);
	for (size_t i = 0; i < count; i++)
		if (targets[i] != NO_INSTRUCTION)
			listing->margins[i].touches |= bundles.items[bundle_at[targets[i]]].lane;
	find_loops(listing, targets, &bundles);
	vec_deinit(&bundles);
}

struct error *listing_init(struct listing *listing, unsigned machine, uint64_t start,
			   uint8_t *bytes, size_t size, const uint32_t *known, size_t known_count)
{
	*listing = (struct listing){ .start = start, .bytes = bytes };
	TRY(disassembler_create(machine, &listing->disassembler));
	listing->size = size;
	decode_all(listing, known, known_count);
	trace_jumps(listing);
	return NULL;
}

void listing_deinit(struct listing *listing)
{
	disassembler_destroy(listing->disassembler);
	vec_deinit(&listing->instructions);
	vec_deinit(&listing->loops);
	free(listing->margins);
	free(listing->bytes);
}

void listing_format(const struct listing *listing, size_t index, enum syntax syntax,
		    char text[static INSTRUCTION_TEXT_SIZE])
{
	const struct instruction *instruction = &listing->instructions.items[index];

	listing->disassembler->format(listing->disassembler, listing->bytes + instruction->offset,
				      instruction->length, listing->start + instruction->offset,
				      syntax, text);
}
