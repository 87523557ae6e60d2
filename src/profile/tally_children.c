/*
 * Children: a row also gets the samples that it is a caller in, once for each however often it is
 * in the stack. Stacks share most of their frames, so entries are first gathered into a tree of
 * calls, and each call then goes to its row once.
 */
#include "profile/tally_parts.h"

#define NO_ROW UINT32_MAX
/* Where entries may each have calls of their own, only so many are gathered at a time. */
#define MOST_UNSHARED 256

/* The first is the root, so an index of 0 is none. */
struct tally_call {
	const struct entry *entry; /* the first that came through it */
	const struct stack *stack; /* NULL for a sample's own place */
	struct frames frames;
	uint64_t samples, period;
	uint32_t caller, first_callee, next;
	uint32_t row;
};

/* Those that a frame's row may depend on, apart from the frame itself. */
static unsigned other_fields(const struct tally *tally)
{
	return (tally->all_fields | (tally->query.names ? ~FIELD(OWN) : 0)) & ~CODE_FIELDS;
}

/* Whether a frame that they both have gives them the same row. */
static bool may_share(const struct tally *tally, const struct entry *a, const struct entry *b)
{
	unsigned fields = other_fields(tally);

	if (!fields)
		return true;
	return !(fields & FIELD(OWN)) && !tally->is_waits && a->task == b->task &&
	       (a->cpu == b->cpu || !(fields & FIELD(CPU))) && a->data == b->data &&
	       a->source == b->source;
}

void tally_gather_calls(struct tally *tally, const struct entry *entry, uint64_t sign)
{
	if (tally->calls.count > MOST_UNSHARED && other_fields(tally))
		tally_count_calls(tally, sign);
	if (!tally->calls.count)
		vec_push(&tally->calls, { 0 });
	vec_push(&tally->calls, { entry, .frames = frames_of(entry), .samples = entry->samples,
				  .period = entry->period });
}

/* Its caller is added, unless another call has already done so. */
static void link_call(struct tally *tally, uint32_t callee)
{
	const struct entry *entry = tally->calls.items[callee].entry;
	struct frames frames = tally->calls.items[callee].frames;
	struct stack *stack = (struct stack *)frames.rest;
	uint32_t caller = 0;

	frames_next(&frames);
	if (frames.location) {
		caller = stack->call_hint;
		if (caller >= tally->calls.count || tally->calls.items[caller].stack != stack ||
		    !may_share(tally, tally->calls.items[caller].entry, entry)) {
			stack->call_hint = caller = (uint32_t)tally->calls.count;
			vec_push(&tally->calls, { entry, stack, .frames = frames });
		}
	}
	tally->calls.items[callee].caller = caller;
	tally->calls.items[callee].next = TAKE_OR(tally->calls.items[caller].first_callee, callee);
}

static void prefetch_after(const struct tally *tally, size_t index)
{
	if (index + ENTRIES_AHEAD >= tally->calls.count)
		return;

	const struct tally_call *call = &tally->calls.items[index];
	const struct function *function = call[ENTRIES_AHEAD * 2 / 3].frames.location->function;

	prefetch(call[ENTRIES_AHEAD].frames.location);
	prefetch(call[ENTRIES_AHEAD].frames.rest);
	prefetch(function ? &function->row_hint : NULL);
	tally_prefetch_row(tally, call[ENTRIES_AHEAD / 3].frames.location);
}

static uint32_t find_row(struct tally *tally, const struct tally_call *call)
{
	struct entry moved = at_frame(call->entry, &call->frames);

	tally->saw_loading |= !call->frames.location->function;
	if (!tally_allows(tally, &moved))
		return NO_ROW;

	const struct row *row = tally_get_row(tally, &moved);

	return (uint32_t)(row - tally->rows.items);
}

static void enter(struct tally *tally, const struct tally_call *call)
{
	if (call->row != NO_ROW)
		tally->rows.items[call->row].open_calls++;
}

/* Under recursion, the outermost call stands for all. */
static void leave(struct tally *tally, const struct tally_call *call, uint64_t sign)
{
	struct row *row = call->row == NO_ROW ? NULL : &tally->rows.items[call->row];

	tally->calls.items[call->caller].samples += call->samples;
	tally->calls.items[call->caller].period += call->period;
	if (!row || --row->open_calls)
		return;
	row->total_samples += call->samples * sign;
	row->total_period += call->period * sign;
	if (!row->total_samples)
		vec_push(&tally->touched, row->key);
}

void tally_count_calls(struct tally *tally, uint64_t sign)
{
	for (uint32_t i = 1; i < tally->calls.count; i++) {
		prefetch_after(tally, i);
		link_call(tally, i);
		tally->calls.items[i].row = find_row(tally, &tally->calls.items[i]);
	}

	const struct tally_call *calls = tally->calls.items;
	size_t count = TAKE_OR(tally->calls.count, 0);

	tally->touched.count = 0;
	for (uint32_t at = count ? calls[0].first_callee : 0; at;) {
		for (enter(tally, &calls[at]); calls[at].first_callee; enter(tally, &calls[at]))
			at = calls[at].first_callee;
		for (leave(tally, &calls[at], sign); !calls[at].next && calls[at].caller;
		     leave(tally, &calls[at], sign))
			at = calls[at].caller;
		at = calls[at].next;
	}
	vec_foreach(key, &tally->touched)
		tally_settle_row(tally, (struct row *)tally_find(tally, *key));
}
