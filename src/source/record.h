/*
 * The kernel's records, decoded. Strings point into the record. The decoders keep no state, and
 * return false for a record that is shorter than its layout.
 */
#pragma once

#include <linux/perf_event.h>
#include <sys/sysmacros.h>

#include "base/cursor.h"

/* What an event's attributes say about its records. */
struct record_layout {
	uint64_t sample_type;
	uint64_t period; /* of every sample, where they do not carry one */
	uint64_t register_mask;
	size_t largest; /* sample, in bytes */
};

/* It points into the record. */
struct sample_stack {
	const uint64_t *chain; /* NULL if stacks are not collected */
	size_t chain_length;
	uint64_t abi, register_mask;
	const uint64_t *registers;
	const uint8_t *bytes; /* from the stack pointer up */
	size_t size;
};

struct sample {
	uint64_t ip, time, period;
	uint64_t cgroup; /* the kernel's id, or 0 */
	int32_t pid, tid;
	uint16_t cpu;
	uint8_t mode;  /* PERF_RECORD_MISC_USER and so on */
	uint8_t event; /* the index that the profile gave it */
	struct sample_stack stack;
};

/* A side-band record: something that changed in a task or in the kernel. */
struct change {
	enum change_kind {
		CHANGE_FORK,
		CHANGE_EXIT,
		CHANGE_RENAME,
		CHANGE_EXEC,
		CHANGE_MAP,
		CHANGE_KERNEL_CODE,
		CHANGE_KERNEL_CODE_GONE,
		CHANGE_CGROUP,
		CHANGE_GAP, /* records from `time` to `gap_end` may be missing */
	} kind;
	uint64_t time;
	int32_t pid, tid;
	const char *name; /* a command, path or symbol */
	union {
		struct {
			int32_t parent_pid, parent_tid;
		};
		struct {
			uint64_t start, size, offset;
			uint64_t device, inode, generation;
		};
		uint64_t cgroup;
		uint64_t gap_end;
	};
};

static inline struct cursor record_body(const struct perf_event_header *record)
{
	return cursor_at(cursor_over(record, record->size), sizeof(*record));
}

void record_decode_stack(const struct record_layout *layout, struct cursor *body,
			 struct sample_stack *stack);
/* Makes the stack outlive its record. Returns what to free afterwards, which may be NULL. */
void *sample_stack_keep(struct sample_stack *stack);

/* Fills in all but `cpu` and `event`, which the record's ring implies; and a stack only if it has
 * one. */
static inline bool record_decode_sample(const struct record_layout *layout,
					const struct perf_event_header *record,
					struct sample *sample)
{
	struct cursor body = record_body(record);

	sample->mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	sample->ip = cursor_u64(&body);
	sample->pid = cursor_s32(&body);
	sample->tid = cursor_s32(&body);
	sample->time = cursor_u64(&body);
	sample->period =
		layout->sample_type & PERF_SAMPLE_PERIOD ? cursor_u64(&body) : layout->period;
	if (layout->sample_type & PERF_SAMPLE_CALLCHAIN)
		record_decode_stack(layout, &body, &sample->stack);
	sample->cgroup = layout->sample_type & PERF_SAMPLE_CGROUP ? cursor_u64(&body) : 0;
	return !body.failed;
}

/* The fields that every sample has, and that end every side-band record. */
#define RECORD_SAMPLE_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define RECORD_CHANGE_FIELDS PERF_SAMPLE_TIME

/* Also false for a record that is no change. */
bool record_decode_change(const struct perf_event_header *record, struct change *change);
/* How many records or samples this one says were dropped. */
uint64_t record_lost_count(const struct perf_event_header *record);
