/*
 * A large program's names, compressed in small blocks: megabytes, of which a profile uses a few.
 * They stay in memory, since the file may be replaced or its disk may hang. Any thread may read.
 */
#pragma once

#include "code/symtab.h"

/* A zeroed one is empty. */
struct packed_names {
	byte_vec bytes;
	VEC(uint32_t) ends; /* of the blocks */
};

/*
 * Moves the two tables' names out of the pool, and gives their symbols numbers for
 * packed_names_get(). Where that would gain little, it does nothing.
 */
void packed_names_take(struct packed_names *packed, name_pool *pool, symtab *functions,
		       symtab *data);
void packed_names_deinit(struct packed_names *packed);
/* The caller frees it. */
char *packed_names_get(const struct packed_names *packed, uint32_t name);
