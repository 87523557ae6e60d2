/* The entries of .eh_frame or .debug_frame: one after another, or the one for an address. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "code/elf_file.h"

/* How .eh_frame_hdr begins: version 1, and the encodings that every linker uses. */
#define FRAME_INDEX_FORM                                                                           \
	(1 | (DW_EH_PE_pcrel | DW_EH_PE_sdata4) << 8 | DW_EH_PE_udata4 << 16 |                     \
	 (DW_EH_PE_datarel | DW_EH_PE_sdata4) << 24)
/* Of a table that has to be gone through for lack of an index. */
#define UNINDEXED_LIMIT (32u << 20)

/* A zeroed one is empty. It does not own its entries or its index. */
struct frame_table {
	struct cursor entries, index; /* .eh_frame_hdr, if there is one */
	uint64_t address, index_address;
	bool is_eh_frame, is_wide;
	VEC(struct frame_start) starts; /* in place of an index */
};

/* An FDE, with its CIE. It points into the table. */
struct frame_entry {
	uint64_t offset;
	uint64_t start, size; /* of its code */
	struct cursor instructions;
	uint64_t cie_offset;
	Dwarf_CIE cie;
};

enum frame_found {
	FRAME_NONE,
	FRAME_DAMAGED,
	FRAME_FOUND
};

/* Where .eh_frame and its index are. The size of what is not there is 0. */
void frame_table_locate(const struct elf_file *file, struct segment *entries,
			struct segment *index);
/* Returns false if it meets damage before the end. */
bool frame_table_visit(const struct frame_table *table,
		       void (*visit)(const struct frame_entry *entry, void *context),
		       void *context);

/* Makes it ready to be searched, by any thread. Fails if it is damaged or too large. */
bool frame_table_prepare(struct frame_table *table);
void frame_table_deinit(struct frame_table *table);
enum frame_found frame_table_find(const struct frame_table *table, uint64_t address,
				  struct frame_entry *entry);
