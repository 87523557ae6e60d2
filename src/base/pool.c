#include "base/pool.h"

#include "base/alloc.h"

/* They are there only under AddressSanitizer. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) void __asan_poison_memory_region(const volatile void *start, size_t size);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *start, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#define BLOCKS_IN_SLAB 256

struct pool_link {
	struct pool_link *next;
};

void *pool_take(struct pool *pool)
{
	if (!pool->spare) {
		struct pool_link *slab = xcalloc(BLOCKS_IN_SLAB, pool->size);

		slab->next = TAKE_OR(pool->slabs, slab);
		for (size_t i = BLOCKS_IN_SLAB; --i;)
			pool_give(pool, (char *)slab + i * pool->size);
	}
	if (__asan_unpoison_memory_region)
		__asan_unpoison_memory_region(pool->spare, pool->size);
	return memset(TAKE_OR(pool->spare, pool->spare->next), 0, pool->size);
}

void pool_give(struct pool *pool, void *block)
{
	struct pool_link *link = block;

	link->next = TAKE_OR(pool->spare, link);
	if (__asan_poison_memory_region)
		__asan_poison_memory_region(block, pool->size);
}

void pool_deinit(struct pool *pool)
{
	while (pool->slabs)
		free(TAKE_OR(pool->slabs, pool->slabs->next));
	pool->spare = NULL;
}
