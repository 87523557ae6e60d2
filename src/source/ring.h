/*
 * A ring that the kernel writes and one thread at a time reads, in place:
 *
 *	for (ring_begin(ring); (record = ring_peek(ring, &scratch)); ring_advance(ring, record))
 *		...
 *	ring_end(ring);
 *
 * A record is valid until ring_end(), or, if it wrapped, until the next use of the scratch.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/alloc.h"

struct ring {
	struct perf_event_mmap_page *control;
	uint8_t *data;
	uint64_t size; /* a power of two */
	uint64_t head, tail;
	int fd, cpu;
};

/* Returns false, with errno, if the pages cannot be mapped. The caller keeps the descriptor. */
bool ring_init(struct ring *ring, int fd, int cpu, size_t pages);
void ring_deinit(struct ring *ring);

static inline void ring_begin(struct ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static inline void ring_end(struct ring *ring)
{
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

const struct perf_event_header *ring_unwrap(const struct ring *ring, size_t size,
					    byte_vec *scratch);

static inline const struct perf_event_header *ring_peek(const struct ring *ring, byte_vec *scratch)
{
	if (ring->tail >= ring->head)
		return NULL;

	/* Records are multiples of 8 bytes, so the header itself never wraps. */
	uint64_t at = ring->tail & (ring->size - 1);
	const struct perf_event_header *record = (const void *)(ring->data + at);

	return at + record->size <= ring->size ? record : ring_unwrap(ring, record->size, scratch);
}

static inline void ring_advance(struct ring *ring, const struct perf_event_header *record)
{
	ring->tail += record->size;
}

/*
 * Whether a record of `size` bytes could have been dropped since the last ring_end(). The kernel
 * reports a loss only in front of the next record that it writes, which may be much later.
 */
bool ring_may_have_dropped(const struct ring *ring, size_t size);
