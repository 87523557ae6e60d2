/*
 * Blocks of one size that outlive their neighbours. Among short-lived blocks they would cut the
 * heap into many small gaps, which cost memory and make every malloc() slow. For one thread at a
 * time.
 */
#pragma once

#include <stddef.h>

/* It starts with only its size set, and keeps its memory until pool_deinit(). */
struct pool {
	size_t size;
	struct pool_link *spare, *slabs;
};

/* The block is zeroed. */
void *pool_take(struct pool *pool);
void pool_give(struct pool *pool, void *block);
void pool_deinit(struct pool *pool);
