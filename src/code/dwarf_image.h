/* A file mapped for libdw. Pages that are cut off while it is mapped read as zeros. */
#pragma once

#include <elfutils/libdw.h>

#include "code/elf_file.h"

/* A zeroed one is empty. One thread at a time. */
struct dwarf_image {
	uint8_t *bytes;
	size_t size;
	Elf *elf;
	Dwarf *dwarf;
};

/* Unpacks compressed sections whole. `file` may be closed afterwards. To be undone in any case. */
bool dwarf_image_init(struct dwarf_image *image, const struct elf_file *file);
void dwarf_image_deinit(struct dwarf_image *image);
