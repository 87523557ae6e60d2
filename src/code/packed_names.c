#include "code/packed_names.h"

#include <lz4.h>

#define SMALLEST_POOL (512u << 10)
/* A block ends with the name that fills so much. It unpacks in under a microsecond. */
#define BLOCK_SIZE 2048
#define LONGEST_NAME (SYMBOL_NAME_LIMIT + 64) /* with room for a prefix that is not shown */
#define BLOCK_ROOM (BLOCK_SIZE + LONGEST_NAME)
#define NAMES_AHEAD 8

struct packer {
	struct packed_names *packed;
	const name_pool *pool;
	LZ4_stream_t context;
	VEC(uint32_t) numbers; /* for each symbol so far */
	size_t taken, filled;
	char block[BLOCK_ROOM];
};

static void end_block(struct packer *packer)
{
	byte_vec *bytes = &packer->packed->bytes;
	int room = LZ4_COMPRESSBOUND(BLOCK_ROOM);

	vec_reserve(bytes, (size_t)room);
	LZ4_resetStream_fast(&packer->context);
	bytes->count += (size_t)LZ4_compress_fast_continue(
		&packer->context, packer->block, (char *)bytes->items + bytes->count,
		(int)TAKE_OR(packer->filled, 0), room, 1);
	vec_push(&packer->packed->ends, (uint32_t)bytes->count);
}

/* Neighbours in a table have much of their names in common. Any number may share one, though. */
static bool pack(struct packer *packer, const symtab *table)
{
	vec_foreach(symbol, table) {
		const char *name = name_pool_get(packer->pool, symbol->name);

		if (&vec_last(table) - symbol >= NAMES_AHEAD)
			prefetch(name_pool_get(packer->pool, symbol[NAMES_AHEAD].name));
		vec_push(&packer->numbers,
			 name ? (uint32_t)(packer->packed->ends.count * BLOCK_SIZE + packer->filled)
			      : SYMBOL_NAMELESS);
		if (!name)
			continue;

		size_t length = strnlen(name, LONGEST_NAME);

		memcpy(packer->block + packer->filled, name, length);
		packer->block[packer->filled + length] = '\0';
		packer->filled += length + 1;
		packer->taken += length + 1;
		if (packer->taken > MIN(packer->pool->count * 2, INT32_MAX))
			return false;
		if (packer->filled >= BLOCK_SIZE)
			end_block(packer);
	}
	return true;
}

void packed_names_take(struct packed_names *packed, name_pool *pool, symtab *functions,
		       symtab *data)
{
	if (pool->count < SMALLEST_POOL)
		return;

	struct packer packer = { packed, pool, .taken = 0 };

	LZ4_initStream(&packer.context, sizeof(packer.context));
	vec_reserve(&packer.numbers, functions->count + data->count);
	if (pack(&packer, functions) && pack(&packer, data)) {
		const uint32_t *number = packer.numbers.items;

		end_block(&packer);
		vec_shrink(&packed->bytes);
		vec_foreach(symbol, functions)
			symbol->name = *number++;
		vec_foreach(symbol, data)
			symbol->name = *number++;
		vec_deinit(pool);
	} else {
		packed_names_deinit(packed);
	}
	vec_deinit(&packer.numbers);
}

void packed_names_deinit(struct packed_names *packed)
{
	vec_deinit(&packed->bytes);
	vec_deinit(&packed->ends);
}

char *packed_names_get(const struct packed_names *packed, uint32_t name)
{
	const uint32_t *end = &packed->ends.items[name / BLOCK_SIZE];
	uint32_t start = name < BLOCK_SIZE ? 0 : end[-1];
	char block[BLOCK_ROOM];

	LZ4_decompress_safe((const char *)packed->bytes.items + start, block, (int)(*end - start),
			    sizeof(block));
	return xstrdup(block + name % BLOCK_SIZE);
}
