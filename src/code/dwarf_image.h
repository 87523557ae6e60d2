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

/* `file` may be NULL, and may be closed afterwards. To be undone even if it fails. */
bool dwarf_image_init(struct dwarf_image *image, const struct elf_file *file);
void dwarf_image_deinit(struct dwarf_image *image);

/* Sets `dwarf`, which unpacks compressed sections whole: all, or with a name only that one. */
bool dwarf_image_read(struct dwarf_image *image, const struct elf_file *file, const char *only);
