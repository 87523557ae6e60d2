#include "code/dwarf_image.h"

#include "base/file.h"
#include "base/signals.h"

#define UNPACKED_LIMIT (UINT64_C(4) << 30)

bool dwarf_image_init(struct dwarf_image *image, const struct elf_file *file)
{
	struct file_info info;

	if (!file || !file_inspect(file->fd, &info))
		return false;
	image->size = info.id.size;
	image->bytes = signals_map_file(file->fd, image->size);
	image->elf = image->bytes ? elf_memory((char *)image->bytes, image->size) : NULL;
	return image->elf;
}

void dwarf_image_deinit(struct dwarf_image *image)
{
	dwarf_end(image->dwarf);
	elf_end(image->elf);
	if (image->bytes)
		signals_unmap_file(image->bytes, image->size);
}

bool dwarf_image_read(struct dwarf_image *image, const struct elf_file *file, const char *only)
{
	uint64_t total = 0;
	GElf_Chdr packing;

	for (struct elf_section section = { 0 }; elf_file_next_section(file, &section);) {
		Elf_Scn *mapped = elf_getscn(image->elf, elf_ndxscn(section.scn));
		const char *name = elf_section_name(file, &section);

		/* libdw passes over a section that has no contents. The mapping is our own copy. */
		if (only && strstr(name, "debug_") && strcmp(name, only) != 0) {
			section.header.sh_type = SHT_NOBITS;
			gelf_update_shdr(mapped, &section.header);
		} else if (section.header.sh_flags & SHF_COMPRESSED &&
			   gelf_getchdr(mapped, &packing)) {
			total += MIN(packing.ch_size, UNPACKED_LIMIT);
		}
	}
	if (total < UNPACKED_LIMIT)
		image->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	return image->dwarf;
}
