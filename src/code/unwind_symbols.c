#include "code/elf_symbols.h"

#include "code/frame_table.h"

static bool add_entry(const struct frame_entry *entry, void *context)
{
	struct contents_builder *builder = context;

	if (entry->size)
		symbol_candidates_add(&builder->functions, entry->start, entry->size,
				      SYMBOL_NAMELESS);
	return true;
}

void unwind_symbols_add(struct contents_builder *builder, const struct elf_file *file)
{
	struct frame_table table = frame_table_of_eh_frame(file);

	frame_table_visit(&table, add_entry, builder);
}
