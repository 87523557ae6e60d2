#include "code/dwarf_image.h"

#include "base/file.h"
#include "base/signals.h"
#include "base/text.h"

#define UNPACKED_LIMIT (UINT64_C(4) << 30)
#define PACKING_RATIO 16

/* GNU's older form begins with "ZLIB", and then has the size with its high byte first. */
static uint64_t unpacked_size(const struct dwarf_image *image, const struct elf_section *section)
{
	struct cursor start =
		cursor_at(cursor_over(image->bytes, image->size), section->header.sh_offset);
	GElf_Chdr packing;

	if (section->header.sh_flags & SHF_COMPRESSED)
		return gelf_getchdr(elf_getscn(image->elf, elf_ndxscn(section->scn)), &packing)
			       ? packing.ch_size
			       : 0;
	if (!text_starts_with(elf_section_name(section->file, section), ".z"))
		return 0;
	cursor_take(&start, strlen("ZLIB"));
	return be64toh(cursor_u64(&start));
}

bool dwarf_image_init(struct dwarf_image *image, const struct elf_file *file)
{
	struct file_info info;
	uint64_t total = 0;

	if (!file_inspect(file->fd, &info))
		return false;
	image->size = info.id.size;
	image->bytes = signals_map_file(file->fd, image->size);
	image->elf = image->bytes ? elf_memory((char *)image->bytes, image->size) : NULL;
	if (!image->elf)
		return false;
	for (struct elf_section section = { 0 }; elf_file_next_section(file, &section);)
		total += MIN(unpacked_size(image, &section), UNPACKED_LIMIT);
	if (total < MIN(UNPACKED_LIMIT, file->limit * PACKING_RATIO))
		image->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	return image->dwarf;
}

void dwarf_image_deinit(struct dwarf_image *image)
{
	dwarf_end(image->dwarf);
	elf_end(image->elf);
	if (image->bytes)
		signals_unmap_file(image->bytes, image->size);
}
