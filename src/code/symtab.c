#include "code/symtab.h"

#include "base/text.h"

/* How many symbols nested in a function can hide the rest of it. */
#define NESTING_SEARCH 8

uint32_t name_pool_add(name_pool *pool, const char *name, size_t length)
{
	size_t offset = pool->count;

	if (offset + length >= SYMBOL_NAMELESS)
		return SYMBOL_NAMELESS;
	vec_append(pool, name, length);
	vec_push(pool, '\0');
	return (uint32_t)offset;
}

uint32_t name_pool_add_suffixed(name_pool *pool, const char *name, const char *suffix)
{
	AUTO_FREE char *bare = xstrndup(name, 2048);
	AUTO_FREE char *text = xasprintf("%.*s%s", (int)strcspn(bare, "@"), bare, suffix);

	return name_pool_add(pool, text, strlen(text));
}

const char *name_pool_get(const name_pool *pool, uint32_t name)
{
	return name == SYMBOL_NAMELESS ? NULL : pool->items + name;
}

void symbol_candidates_add(symbol_candidates *candidates, uint64_t start, uint64_t size,
			   uint32_t name)
{
	if (size && size <= UINT32_MAX)
		vec_push(candidates, { .symbol = { start, (uint32_t)size, name } });
}

/* glibc's old names, and functions that merely have the same code as one that runs far more. */
static bool is_misleading(const char *name, size_t length)
{
	static const char *const names[] = { "bcmp",	"index",   "rindex",
					     "strtoq",	"strtouq", "wcstoq",
					     "wcstouq", "drem",	   "dremf",
					     "dreml",	"gamma",   "gammaf",
					     "gammal",	"cfree",   "pthread_spin_init" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i][0] == name[0] && strlen(names[i]) == length &&
		    !memcmp(names[i], name, length))
			return true;
	return false;
}

/* The lower, the likelier that a programmer knows the function by this name. */
static uint64_t obscurity(const struct symbol_candidate *candidate, const name_pool *pool)
{
	const char *name = name_pool_get(pool, candidate->symbol.name);

	if (!name)
		return UINT64_MAX;

	size_t length = strnlen(name, 1024);
	const char *version = memchr(name, '@', length);
	bool superseded = version && version[1] != '@';
	bool label = candidate->open_ended;
	uint64_t underscores = 0;

	while (underscores < 7 && name[underscores] == '_')
		underscores++;
	if (version)
		length = (size_t)(version - name);
	return (uint64_t)label << 24 | underscores << 20 | (uint64_t)!candidate->exported << 19 |
	       (uint64_t)superseded << 18 | (uint64_t)is_misleading(name, length) << 17 | length;
}

bool symbol_is_better_known(const struct symbol_candidate *candidate,
			    const struct symbol_candidate *other, const name_pool *pool)
{
	return obscurity(candidate, pool) < obscurity(other, pool);
}

static struct symbol_candidate merge_aliases(struct symbol_candidate a, struct symbol_candidate b,
					     const name_pool *pool)
{
	struct symbol_candidate best = symbol_is_better_known(&b, &a, pool) ? b : a;

	if (best.open_ended && !(a.open_ended && b.open_ended)) {
		best.symbol.size = a.open_ended ? b.symbol.size : a.symbol.size;
		best.open_ended = false;
	}
	return best;
}

/* A stable radix sort by address, which is several times faster than qsort() on 100,000. */
static void sort_candidates(symbol_candidates *candidates)
{
	enum {
		BITS = 11,
		BUCKETS = 1 << BITS
	};
	struct symbol_candidate *from = candidates->items;
	uint64_t varying = 0;
	bool sorted = true;

	for (size_t i = 1; i < candidates->count; i++) {
		varying |= from[i].symbol.start ^ from[0].symbol.start;
		sorted &= from[i - 1].symbol.start <= from[i].symbol.start;
	}
	if (sorted)
		return;

	struct symbol_candidate *to = xreallocarray(NULL, candidates->count, sizeof(*to));

	for (unsigned shift = 0; shift < 64 && varying >> shift; shift += BITS) {
		size_t next[BUCKETS + 1] = { 0 };
		struct symbol_candidate *source = from;

		for (size_t i = 0; i < candidates->count; i++)
			next[(source[i].symbol.start >> shift) % BUCKETS + 1]++;
		for (size_t i = 1; i < BUCKETS; i++)
			next[i] += next[i - 1];
		for (size_t i = 0; i < candidates->count; i++)
			to[next[(source[i].symbol.start >> shift) % BUCKETS]++] = source[i];
		from = to;
		to = source;
	}
	free(to);
	candidates->items = from;
	candidates->capacity = candidates->count;
}

void symtab_finish(symtab *table, symbol_candidates *candidates, const name_pool *pool)
{
	uint64_t covered = 0; /* the end of the sized symbols so far */

	sort_candidates(candidates);
	vec_reserve(table, candidates->count);
	for (size_t at = 0; at < candidates->count;) {
		struct symbol_candidate best = candidates->items[at];
		uint64_t start = best.symbol.start;

		while (++at < candidates->count && candidates->items[at].symbol.start == start)
			best = merge_aliases(best, candidates->items[at], pool);
		/* A label or an unwind entry inside a function is part of that function. */
		if (start < covered && (best.open_ended || best.symbol.name == SYMBOL_NAMELESS))
			continue;
		if (!best.open_ended)
			covered = MAX(covered, start + best.symbol.size);
		else if (at < candidates->count)
			best.symbol.size = (uint32_t)MIN(
				best.symbol.size, candidates->items[at].symbol.start - start);
		table->items[table->count++] = best.symbol;
	}
	vec_deinit(candidates);
	vec_shrink(table);
}

/* A large table is out of the cache, so the searches go in step and wait for memory together. */
static inline void find_all(const symtab *table, const uint64_t *addresses, size_t count,
			    const struct symbol **found)
{
	for (size_t i = 0; i < count; i++)
		found[i] = table->items; /* the first that may start after it */
	for (size_t left = table->count; left;) {
		size_t half = (left + 1) / 2;

		left -= half;
		for (size_t i = 0; i < count; i++) {
			found[i] += found[i][half - 1].start <= addresses[i] ? half : 0;
			prefetch(&found[i][(left - !!left) / 2]);
		}
	}
	for (size_t i = 0; i < count; i++) {
		const struct symbol *after = TAKE(found[i]);

		for (size_t back = 1;
		     !found[i] && back <= MIN((size_t)(after - table->items), NESTING_SEARCH);
		     back++)
			if (addresses[i] - (after - back)->start < (after - back)->size)
				found[i] = after - back;
	}
}

void symtab_find_all(const symtab *table, const uint64_t *addresses, size_t count,
		     const struct symbol **found)
{
	find_all(table, addresses, count, found);
}

const struct symbol *symtab_find(const symtab *table, uint64_t address)
{
	const struct symbol *found;

	find_all(table, &address, 1, &found);
	return found;
}
