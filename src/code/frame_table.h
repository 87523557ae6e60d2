/* The entries of .eh_frame or .debug_frame, one after another. */
#pragma once

#include <elfutils/libdw.h>

#include "code/elf_file.h"

struct frame_table {
	const struct elf_file *file;
	Elf_Data *data; /* NULL if the file has none */
	uint64_t address;
	bool is_eh_frame;
	GElf_Phdr index; /* .eh_frame_hdr; zeroed if there is none */
};

struct frame_entry {
	uint64_t offset;
	uint64_t start, size; /* of its code; both 0 in a CIE, or where they cannot be told */
	struct cursor instructions;
	unsigned encoding; /* of addresses */
};

struct frame_table frame_table_of_eh_frame(const struct elf_file *file);
/* Returns false if it stops before the end, or `visit` does. */
bool frame_table_visit(const struct frame_table *table,
		       bool (*visit)(const struct frame_entry *entry, void *context),
		       void *context);

/*
 * Whether libdw may be given the table. It makes room for as many registers as any instruction
 * names, so a few wrong bytes can cost it gigabytes.
 */
bool frame_table_is_modest(const struct frame_table *table);
