#include "source/record.h"

static void decode_task(struct cursor *body, struct change *change)
{
	change->pid = cursor_s32(body);
	change->parent_pid = cursor_s32(body);
	change->tid = cursor_s32(body);
	change->parent_tid = cursor_s32(body);
}

static void decode_map(struct cursor *body, struct change *change)
{
	change->pid = cursor_s32(body);
	change->tid = cursor_s32(body);
	change->start = cursor_u64(body);
	change->size = cursor_u64(body);
	change->offset = cursor_u64(body);

	uint32_t device_major = cursor_u32(body);
	uint32_t device_minor = cursor_u32(body);

	change->device = makedev(device_major, device_minor);
	change->inode = cursor_u64(body);
	change->generation = cursor_u64(body);
	cursor_take(body, 2 * sizeof(uint32_t)); /* protection and flags */
	change->name = cursor_string(body);
}

static void decode_kernel_code(struct cursor *body, struct change *change)
{
	change->start = cursor_u64(body);
	change->size = cursor_u32(body);
	cursor_u16(body); /* BPF or other: the name tells */
	change->kind = cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER
			       ? CHANGE_KERNEL_CODE_GONE
			       : CHANGE_KERNEL_CODE;
	change->name = cursor_string(body);
}

bool record_decode_change(const struct perf_event_header *record, struct change *change)
{
	struct cursor body = record_body(record);
	struct cursor trailer = cursor_at(body, cursor_left(&body) - sizeof(uint64_t));

	*change = (struct change){ .time = cursor_u64(&trailer), .name = "" };
	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		change->kind = record->type == PERF_RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT;
		decode_task(&body, change);
		break;
	case PERF_RECORD_COMM:
		change->kind =
			record->misc & PERF_RECORD_MISC_COMM_EXEC ? CHANGE_EXEC : CHANGE_RENAME;
		change->pid = cursor_s32(&body);
		change->tid = cursor_s32(&body);
		change->name = cursor_string(&body);
		break;
	case PERF_RECORD_MMAP2:
		change->kind = CHANGE_MAP;
		decode_map(&body, change);
		break;
	case PERF_RECORD_KSYMBOL:
		decode_kernel_code(&body, change);
		break;
	case PERF_RECORD_CGROUP:
		change->kind = CHANGE_CGROUP;
		change->cgroup = cursor_u64(&body);
		change->name = cursor_string(&body);
		break;
	default:
		return false;
	}
	return !body.failed && !trailer.failed;
}

uint64_t record_lost_count(const struct perf_event_header *record)
{
	struct cursor body = record_body(record);

	if (record->type == PERF_RECORD_LOST)
		cursor_u64(&body); /* the id of whichever event wrote next */
	else if (record->type != PERF_RECORD_LOST_SAMPLES)
		return 0;
	return cursor_u64(&body);
}

void record_decode_stack(const struct record_layout *layout, struct cursor *body,
			 struct sample_stack *stack)
{
	uint64_t length = cursor_u64(body);

	*stack = (struct sample_stack){ .chain_length = MIN(length, UINT16_MAX),
					.register_mask = layout->register_mask };
	stack->chain = cursor_take(body, stack->chain_length * sizeof(uint64_t));
	if (layout->sample_type & PERF_SAMPLE_REGS_USER && (stack->abi = cursor_u64(body)))
		stack->registers =
			cursor_take(body, (size_t)__builtin_popcountll(layout->register_mask) *
						  sizeof(uint64_t));

	uint64_t room = layout->sample_type & PERF_SAMPLE_STACK_USER ? cursor_u64(body) : 0;

	if (room) {
		stack->bytes = cursor_take(body, room);

		/* The rest of the room has whatever was in the ring before. */
		uint64_t copied = cursor_u64(body);

		stack->size = MIN(copied, room);
	}
}

void *sample_stack_keep(struct sample_stack *stack)
{
	size_t registers =
		stack->registers ? (size_t)__builtin_popcountll(stack->register_mask) : 0;
	size_t words = stack->chain_length + registers;

	if (!stack->chain)
		return NULL;

	uint64_t *copy = xmalloc((words + 1) * sizeof(*copy) + stack->size);

	stack->chain = memcpy(copy, stack->chain, stack->chain_length * sizeof(*copy));
	if (registers)
		stack->registers = memcpy(copy + stack->chain_length, stack->registers,
					  registers * sizeof(*copy));
	if (stack->size)
		stack->bytes = memcpy(copy + words, stack->bytes, stack->size);
	return copy;
}
