/* An ELF file's symbols of every kind, its debug files, and the instructions of its functions. */
#include "fuzz/fuzz.h"

#include "code/contents.h"
#include "code/listing.h"

#define MOST_LISTED 4
#define MOST_BYTES 256

static void list(const struct contents *contents, const struct symbol *symbol, struct cursor file)
{
	size_t size = MIN(symbol->size, MOST_BYTES);
	char text[INSTRUCTION_TEXT_SIZE];
	struct listing listing;
	uint64_t offset;

	if (!segments_to_offset(&contents->segments, symbol->start, &offset))
		return;
	file = cursor_at(file, offset);

	const void *code = cursor_take(&file, size);

	if (file.failed)
		return;

	AUTO_ERROR struct error *error = listing_init(&listing, contents->machine, symbol->start,
						      xcopy(code, size), size, &(uint32_t){ 1 }, 1);

	for (size_t i = 0; !error && i < listing.instructions.count; i++) {
		listing_format(&listing, i, (enum syntax)(i % 2), text);
		listing_jump_target(&listing, i);
		listing_predecessor(&listing, i);
	}
	listing_deinit(&listing);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Only a path leads to debug files, and only the vDSO has its stubs followed. */
	struct origin *origin =
		origin_for_bytes(size > EI_PAD && data[EI_PAD] ? "[vdso]" : "/fuzzed", data, size);
	struct contents *contents = contents_load(origin, NULL);

	assert(contents->problem || contents->segments.count);
	vec_foreach(symbol, &contents->functions) {
		assert(symbol == contents->functions.items || symbol[-1].start < symbol->start);
		assert(!symbol->size || symtab_find(&contents->functions, symbol->start) == symbol);
		AUTO_FREE char *name = contents_symbol_name(contents, symbol);

		contents_starts_thread(contents, symbol, name);
		if (symbol < contents->functions.items + MOST_LISTED)
			list(contents, symbol, cursor_over(data, size));
	}
	vec_foreach(symbol, &contents->data)
		free(contents_symbol_name(contents, symbol));
	contents_destroy(contents);
	origin_destroy(origin);
	return 0;
}
