#include "source/ring.h"

#include <sys/mman.h>
#include <unistd.h>

bool ring_init(struct ring *ring, int fd, int cpu, size_t pages)
{
	size_t page = (size_t)getpagesize();
	uint8_t *memory = mmap(NULL, (pages + 1) * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return false;
	*ring = (struct ring){
		.control = (void *)memory,
		.data = memory + page,
		.size = pages * page,
		.fd = fd,
		.cpu = cpu,
	};
	return true;
}

void ring_deinit(struct ring *ring)
{
	munmap(ring->control, ring->size + (size_t)getpagesize());
}

const struct perf_event_header *ring_unwrap(const struct ring *ring, size_t size, byte_vec *scratch)
{
	size_t at = ring->tail & (ring->size - 1);
	size_t first = ring->size - at;

	scratch->count = 0;
	vec_append(scratch, ring->data + at, first);
	vec_append(scratch, ring->data, size - first);
	return (const void *)scratch->items;
}

bool ring_may_have_dropped(const struct ring *ring, size_t size)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);

	return head - ring->control->data_tail + size >= ring->size;
}
