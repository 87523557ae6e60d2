#include "profile/walker.h"

#include "profile/locate.h"

struct visit {
	struct unwind_visitor visitor;
	struct walker *walker;
	const struct image *image;
	const struct mapping *mapping; /* of the frame before */
	uint64_t time;
	bool needs_rules, final;
	bool skips; /* the first frame is the sample's own place */
};

void walker_forget(struct walker *walker)
{
	hash_foreach(struct walked, walked, &walker->known) {
		stack_drop(walked->interned);
		free(walked);
	}
	hash_deinit(&walker->known);
}

void walker_deinit(struct walker *walker)
{
	walker_forget(walker);
	unwinder_deinit(&walker->unwinder);
	vec_deinit(&walker->frames);
}

static bool is_ready(const struct visit *visit, const struct mapping *mapping,
		     const struct object *object)
{
	if (!mapping)
		return visit->time < visit->image->next_reading;
	/* A file that could not be reached is tried again with a later sample. */
	return object && (object->prepared || object->prepare_tried) && !mapping->unproven &&
	       (!visit->needs_rules || object->kind != OBJECT_FILE || object->unwinding.tried);
}

static bool visit_frame(struct unwind_visitor *visitor, uint64_t address,
			struct unwind_place *place)
{
	struct visit *visit = CONTAINER_OF(visitor, struct visit, visitor);
	const struct mapping *mapping = visit->mapping;
	bool is_new = !mapping || address < mapping->start || address >= mapping->end;

	if (is_new)
		mapping = visit->mapping = space_find(visit->image->space, address, visit->time);

	struct object *object = !mapping	  ? NULL
				: mapping->object ? mapping->object
						  : visit->image->jit;

	if (is_new && !visit->final && !is_ready(visit, mapping, object)) {
		visit->walker->wanted = address | !address;
		return false;
	}
	if (!object)
		return false;
	*place = (struct unwind_place){
		.cfi = object->unwinding.cfi,
		.offset = mapping->object ? address - mapping->start + mapping->offset : address,
		.is_opaque = mapping->object && !object->unwinding.cfi,
	};
	if (!TAKE_OR(visit->skips, false))
		vec_push(&visit->walker->frames, { object, place->offset });
	return true;
}

static void amend_frame(struct unwind_visitor *visitor)
{
	vec_last(&CONTAINER_OF(visitor, struct visit, visitor)->walker->frames).offset++;
}

/* Takes the entries that follow the marker, up to the next one. */
static size_t find_part(const struct sample_stack *stack, uint64_t marker, const uint64_t **entries)
{
	size_t at = 0, count = 0;

	while (at < stack->chain_length && stack->chain[at++] != marker)
		continue;
	while (at + count < stack->chain_length &&
	       stack->chain[at + count] < (uint64_t)PERF_CONTEXT_MAX)
		count++;
	*entries = stack->chain + at;
	return count;
}

/* The kernel does not say which of its frames were interrupted, so no address is moved. */
static void add_kernel_frames(struct walker *walker, const struct profile *profile,
			      const struct sample *sample)
{
	const uint64_t *entries;
	size_t count = find_part(&sample->stack, (uint64_t)PERF_CONTEXT_KERNEL, &entries);

	for (size_t i = 1; i < count; i++) {
		const struct mapping *code =
			space_find(profile->tasks.kernel_code, entries[i], sample->time);

		vec_push(&walker->frames,
			 { code ? code->object : profile->naming.kernel, entries[i] });
	}
}

static struct walked *keep(struct walker *walker, bool has_stack, bool cut)
{
	size_t bytes = walker->frames.count * sizeof(struct walked_frame);
	uint64_t key = 2u * has_stack + cut;

	if (walker->data.object)
		key = hash_mix(hash_mix(key + 4 * (uint64_t)walker->source,
					(uintptr_t)walker->data.object),
			       walker->data.offset);
	vec_foreach(frame, &walker->frames)
		key = hash_mix(key + (uintptr_t)frame->object * 0x9e3779b97f4a7c15, frame->offset);

	struct walked *walked = hash_get(&walker->known, key);

	if (walked)
		return walked;
	walked = xmalloc(sizeof(*walked) + bytes);
	*walked = (struct walked){
		NULL, (uint32_t)walker->frames.count, cut, has_stack, walker->source, walker->data
	};
	if (bytes)
		memcpy(walked->frames, walker->frames.items, bytes);
	hash_set(&walker->known, key, walked);
	return walked;
}

struct walked *walker_walk(struct walker *walker, const struct locator *locator,
			   const struct task *task, const struct sample *sample, bool final)
{
	const struct sample_stack *stack = &sample->stack;
	bool in_kernel = sample->mode == PERF_RECORD_MISC_KERNEL;
	struct unwind_input input;

	walker->frames.count = walker->wanted = 0;
	if (!stack->chain || (!in_kernel && sample->mode != PERF_RECORD_MISC_USER))
		return keep(walker, stack->chain, true);
	if (in_kernel)
		add_kernel_frames(walker, locator->profile, sample);
	input.chain_length = find_part(stack, (uint64_t)PERF_CONTEXT_USER, &input.chain);
	input.architecture =
		stack->abi == PERF_SAMPLE_REGS_ABI_64 && stack->size ? locator->architecture : NULL;
	input.registers.values[locator->architecture ? locator->architecture->fp : 0] = 0;
	if (input.architecture && !registers_load(&input.registers, input.architecture,
						  stack->register_mask, stack->registers))
		input.architecture = NULL;
	if (input.architecture)
		input.stack = (struct stack_copy){ input.registers.values[input.architecture->sp],
						   stack->bytes, stack->size };
	/* The kernel's own threads have no user part; one that is exiting has lost it. */
	if (!input.architecture && !input.chain_length)
		return keep(walker, true, !in_kernel || task->image->space->current.count);

	struct visit visit = {
		{ visit_frame, amend_frame }, walker, task->image, NULL, sample->time,
		input.architecture,	      final,  !in_kernel
	};
	bool whole = unwind(&walker->unwinder, &input, &visit.visitor);

	return walker->wanted ? NULL : keep(walker, true, !whole);
}
