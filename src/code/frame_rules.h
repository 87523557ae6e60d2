/*
 * libdw's reading of one entry of a frame table. libdw trusts its input, so that a few wrong bytes
 * can cost it gigabytes, and a mapped file can change after any check. It is therefore given only a
 * checked copy of that entry, in an ELF image of its own, which also needs no lock.
 */
#pragma once

#include "code/frame_table.h"

/* A zeroed one is empty. */
struct frame_rules {
	Dwarf_Frame *frame; /* NULL if the entry is damaged */
	Dwarf_CFI *table;
	Elf *elf;
	byte_vec image;
};

/* `machine` is a 64-bit one, and `address` is in the entry's code. */
void frame_rules_init(struct frame_rules *rules, const struct frame_entry *entry, unsigned machine,
		      uint64_t address);
void frame_rules_deinit(struct frame_rules *rules);
