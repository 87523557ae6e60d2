/* The lines and inlined calls in an ELF file's DWARF. */
#include "fuzz/fuzz.h"

#include "code/lines.h"

/* The seeds have their code among these. */
#define ADDRESSES 512
#define STRIDE 8

static void check(const struct line_table *table, struct source_position position)
{
	assert(!position.line || position.file < table->files.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct place place = { OBJECT_FILE, .origin = origin_for_bytes("/fuzzed", data, size) };
	uint64_t addresses[ADDRESSES];
	struct line_table table = { 0 };
	struct lines *lines;
	AUTO_ERROR struct error *error = lines_open(&place, &lines);

	for (size_t i = 0; i < ADDRESSES; i++)
		addresses[i] = i * STRIDE;
	if (!error)
		lines_look_up(lines, addresses, ADDRESSES, true, &table);
	for (size_t i = 0; !error && i < ADDRESSES; i++) {
		check(&table, table.positions[i]);
		assert(table.call_of[i] == NO_INLINE || table.call_of[i] < table.calls.count);
	}
	vec_foreach(call, &table.calls) {
		check(&table, call->site);
		assert(call->parent == NO_INLINE || call->parent < call - table.calls.items);
	}
	line_table_deinit(&table);
	lines_close(lines);
	place_deinit(&place);
	return 0;
}
