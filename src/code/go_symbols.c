#include "code/elf_symbols.h"

#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

/* The words that follow the table's first eight bytes. */
enum {
	FUNCTION_COUNT,
	TEXT_START = 2,
	NAMES_OFFSET,
	FUNCTIONS_OFFSET = 7,
	WORD_COUNT
};

static bool read_header(struct cursor table, uint64_t words[WORD_COUNT])
{
	uint32_t magic = cursor_u32(&table);
	uint32_t word_size = cursor_u32(&table) >> 24;

	for (int i = 0; i < WORD_COUNT; i++)
		words[i] = word_size == 8 ? cursor_u64(&table) : cursor_u32(&table);
	return !table.failed && (magic == GO_1_18 || magic == GO_1_20) &&
	       words[FUNCTION_COUNT] < cursor_left(&table) / 8;
}

/* Where Go's code starts, or 0 if that cannot be known. */
static uint64_t find_text(const struct elf_file *file, uint64_t stated, uint64_t size)
{
	GElf_Shdr text = elf_file_section_named(file, ".text").header;

	if (stated - text.sh_addr < text.sh_size)
		return stated;
	/* Left for the loader to fill in. With no C code beside it, it is the section's start. */
	return text.sh_size - size < 16 ? text.sh_addr : 0;
}

bool go_symbols_add(struct contents_builder *builder, const struct elf_file *file)
{
	struct elf_section section = elf_file_section_named(file, ".gopclntab");
	uint64_t words[WORD_COUNT];

	if (!section.scn)
		section = elf_file_section_named(file, ".data.rel.ro.gopclntab");

	struct cursor table = elf_section_cursor(&section);

	if (!read_header(table, words))
		return false;

	/* Pairs of a function's offset in the text and its record's offset, then the text's end. */
	struct cursor functions = cursor_at(table, words[FUNCTIONS_OFFSET]), pairs = functions;
	struct cursor last = cursor_at(functions, words[FUNCTION_COUNT] * 8);
	uint64_t text = find_text(file, words[TEXT_START], cursor_u32(&last));
	uint32_t start = cursor_u32(&pairs);

	if (!text || last.failed)
		return false;
	for (uint64_t i = 0; i < words[FUNCTION_COUNT]; i++) {
		struct cursor record = cursor_at(functions, cursor_u32(&pairs));
		uint32_t end = cursor_u32(&pairs);
		bool consistent = cursor_u32(&record) == start && end > start;
		struct cursor names = cursor_at(table, words[NAMES_OFFSET] + cursor_u32(&record));
		const char *name = cursor_string(&names);

		if (consistent && !record.failed && *name)
			symbol_candidates_add(&builder->functions, text + start, end - start,
					      name_pool_add(&builder->contents->names, name,
							    strnlen(name, 1024)));
		start = end;
	}
	return true;
}
