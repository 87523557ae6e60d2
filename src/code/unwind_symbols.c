#include "code/elf_symbols.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/hash.h"

struct frames {
	Elf_Data *data;
	uint64_t address;
	bool wide; /* pointers have 64 bits */
};

/* Reads a number in the format that the encoding's low bits give. */
static uint64_t read_encoded(struct cursor *cursor, unsigned encoding, bool wide)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return wide ? cursor_u64(cursor) : cursor_u32(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int64_t)cursor_s32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor->failed = true;
		return 0;
	}
}

/* How the entries that refer to this CIE write their addresses. */
static unsigned address_encoding(const Dwarf_CIE *cie, bool wide)
{
	struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R') {
			unsigned encoding = cursor_u8(&data);

			return data.failed ? DW_EH_PE_omit : encoding;
		}
		if (*letter == 'L')
			cursor_u8(&data);
		else if (*letter == 'P')
			read_encoded(&data, cursor_u8(&data), wide);
	}
	return DW_EH_PE_absptr;
}

static void add_entry(struct contents_builder *builder, const struct frames *frames,
		      const Dwarf_FDE *fde, unsigned encoding)
{
	struct cursor body = cursor_over(fde->start, (size_t)(fde->end - fde->start));
	uint64_t start = read_encoded(&body, encoding, frames->wide);
	uint64_t size = read_encoded(&body, encoding, frames->wide);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		start += frames->address +
			 (uint64_t)(fde->start - (const uint8_t *)frames->data->d_buf);
	else if (encoding & 0xf0)
		return;
	if (!body.failed)
		symbol_candidates_add(&builder->functions, start, size, SYMBOL_NAMELESS);
}

/* Without section headers, PT_GNU_EH_FRAME points at the entries, which end with a zero. */
static void find_by_segments(const struct elf_file *file, const segment_vec *segments,
			     struct frames *frames)
{
	GElf_Phdr header;
	uint8_t bytes[8];

	for (int i = 0; i < UINT16_MAX && gelf_getphdr(file->elf, i, &header); i++) {
		struct cursor index = cursor_over(bytes, sizeof(bytes));

		if (header.p_type != PT_GNU_EH_FRAME ||
		    !file_read_at(file->fd, bytes, sizeof(bytes), header.p_offset) ||
		    (cursor_u32(&index) & 0xffff) != (1 | (DW_EH_PE_pcrel | DW_EH_PE_sdata4) << 8))
			continue;
		frames->address = header.p_vaddr + 4 + (uint64_t)(int64_t)cursor_s32(&index);
		vec_foreach(segment, segments) {
			uint64_t skip = frames->address - segment->address;

			if (!frames->data && skip < segment->size &&
			    segment->size < ELF_TABLE_LIMIT)
				frames->data = elf_getdata_rawchunk(
					file->elf, (int64_t)(segment->offset + skip),
					segment->size - skip, ELF_T_BYTE);
		}
	}
}

void unwind_symbols_add(struct contents_builder *builder, const struct elf_file *file)
{
	struct elf_section section = elf_file_section_named(file, ".eh_frame");
	struct frames frames = { elf_section_data(&section), section.header.sh_addr,
				 file->header.e_ident[EI_CLASS] == ELFCLASS64 };
	struct hash encodings = { 0 }; /* by the CIE's offset */
	Dwarf_CFI_Entry entry;

	if (!frames.data)
		find_by_segments(file, &builder->contents->segments, &frames);
	for (Dwarf_Off at = 0, next;
	     frames.data &&
	     dwarf_next_cfi(file->header.e_ident, frames.data, true, at, &next, &entry) == 0 &&
	     next > at;
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			hash_set_index(&encodings, at, address_encoding(&entry.cie, frames.wide));
			continue;
		}

		size_t encoding = hash_get_index(&encodings, entry.fde.CIE_pointer);

		if (encoding != HASH_NO_INDEX)
			add_entry(builder, &frames, &entry.fde, (unsigned)encoding);
	}
	hash_deinit(&encodings);
}
