/*
 * Names by address, in a compact sorted array. One thread builds a table; after symtab_finish()
 * it does not change.
 *
 * A symbol never reaches further than there is reason to believe: between symbols, a look-up
 * finds nothing rather than the name before.
 */
#pragma once

#include "base/alloc.h"

#define SYMBOL_NAMELESS UINT32_MAX
/* Longer names are cut. */
#define SYMBOL_NAME_LIMIT 4096

struct symbol {
	uint64_t start;
	uint32_t size;
	uint32_t name; /* an offset in the pool, or SYMBOL_NAMELESS */
};

/* Several tables may share one pool. */
typedef VEC(char) name_pool;

struct symbol_candidate {
	struct symbol symbol;
	bool exported;
	bool open_ended; /* its size is only a bound: it ends where the next symbol starts */
};

typedef VEC(struct symbol_candidate) symbol_candidates;
typedef VEC(struct symbol) symtab;

/* Returns the name's offset, or SYMBOL_NAMELESS if the pool is full. */
uint32_t name_pool_add(name_pool *pool, const char *name, size_t length);
/* The same, with the suffix in place of any that the name has, such as a version. */
uint32_t name_pool_add_suffixed(name_pool *pool, const char *name, const char *suffix);
/* NULL for SYMBOL_NAMELESS. */
const char *name_pool_get(const name_pool *pool, uint32_t name);

void symbol_candidates_add(symbol_candidates *candidates, uint64_t start, uint64_t size,
			   uint32_t name);
/* Which of two aliases a programmer is likelier to know: `read` rather than `__GI___libc_read`. */
bool symbol_is_better_known(const struct symbol_candidate *candidate,
			    const struct symbol_candidate *other, const name_pool *pool);

/* Makes the table from the candidates, which it empties. Of aliases it keeps the best known. */
void symtab_finish(symtab *table, symbol_candidates *candidates, const name_pool *pool);
const struct symbol *symtab_find(const symtab *table, uint64_t address);
void symtab_find_all(const symtab *table, const uint64_t *addresses, size_t count,
		     const struct symbol **found);
