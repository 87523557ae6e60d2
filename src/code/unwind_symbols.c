#include "code/elf_symbols.h"

#include "code/frame_table.h"

static void add_entry(const struct frame_entry *entry, void *context)
{
	struct contents_builder *builder = context;

	symbol_candidates_add(&builder->functions, entry->start, entry->size, SYMBOL_NAMELESS);
}

void unwind_symbols_add(struct contents_builder *builder, const struct elf_file *file)
{
	struct segment entries, index;

	frame_table_locate(file, &entries, &index);
	if (!entries.size || entries.size > file->limit)
		return;

	AUTO_FREE void *bytes = xmalloc(entries.size);
	struct frame_table table = {
		.entries = cursor_over(bytes, entries.size),
		.address = entries.address,
		.is_eh_frame = true,
		.is_wide = file->header.e_ident[EI_CLASS] == ELFCLASS64,
	};

	if (file_read_at(file->fd, bytes, entries.size, entries.offset))
		frame_table_visit(&table, add_entry, builder);
}
