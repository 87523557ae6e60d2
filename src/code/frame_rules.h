/*
 * libdw's reading of one entry of a frame table. libdw trusts its input, so that a few wrong bytes
 * can cost it gigabytes, and a mapped file can change after any check. It is therefore given only a
 * checked copy of the instructions that hold at one address, in an ELF image of its own. That needs
 * no lock, and is the same for most addresses.
 */
#pragma once

#include "code/frame_table.h"

struct frame_rules {
	Dwarf_Frame *frame; /* NULL if the image is empty or makes no sense */
	Dwarf_CFI *table;
	Elf *elf;
};

/*
 * `machine` is a 64-bit one, and `address` is in the entry's code. The image is left empty if the
 * entry is damaged.
 */
void frame_image_make(byte_vec *image, const struct frame_entry *entry, unsigned machine,
		      uint64_t address);
/* They point into the image. */
struct frame_rules frame_rules_read(const byte_vec *image);
void frame_rules_deinit(struct frame_rules *rules);
