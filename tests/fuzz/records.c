/* One of the kernel's records. Its event's attributes come first, then its type and its body. */
#include "fuzz/fuzz.h"

#include "source/record.h"

static void touch_sample(const struct record_layout *layout, const struct sample *sample)
{
	const struct sample_stack *stack = &sample->stack;

	fuzz_touch(stack->chain, stack->chain_length * sizeof(uint64_t));
	fuzz_touch(stack->registers,
		   (size_t)__builtin_popcountll(stack->register_mask) * sizeof(uint64_t));
	fuzz_touch(stack->bytes, stack->size);
	if (layout->sample_type & PERF_SAMPLE_READ)
		for (size_t i = 0; i < record_count_counts(layout, sample); i++)
			record_count_at(layout, sample, i);
}

/* A copy says the same as its original. */
static void as_sample(const struct record_layout *layout, const struct perf_event_header *record)
{
	struct sample sample = { 0 }, again = { 0 };
	byte_vec copy = { 0 };

	if (!record_decode_sample(layout, record, &sample))
		return;
	touch_sample(layout, &sample);
	record_copy_sample(&copy, record, &sample);
	vec_shrink(&copy);

	bool decoded = record_decode_sample(layout, (void *)copy.items, &again);

	assert(decoded && again.ip == sample.ip && again.cgroup == sample.cgroup &&
	       again.stack.size == sample.stack.size);
	touch_sample(layout, &again);
	vec_deinit(&copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	struct perf_event_attr attr = { 0 };
	struct change change;

	attr.sample_type = cursor_u32(&input);
	attr.branch_sample_type = cursor_u32(&input);
	attr.sample_regs_user = cursor_u8(&input);
	attr.sample_regs_intr = cursor_u8(&input);
	attr.read_format = cursor_u8(&input);
	attr.sample_id_all = cursor_u8(&input) & 1;

	struct record_layout layout = record_layout_of(&attr);
	size_t length = MIN(cursor_left(&input), UINT16_MAX) / 8 * 8;

	if (!length)
		return 0;

	AUTO_FREE struct perf_event_header *record = xcopy(input.at, length);

	record->size = (uint16_t)length;
	as_sample(&layout, record);
	if (record_decode_change(&layout, record, &change))
		fuzz_touch(change.name, strlen(change.name));
	record_lost_count(record);
	return 0;
}
