#include "code/frame_table.h"

#include <dwarf.h>

#include "base/file.h"
#include "base/hash.h"

#define MOST_REGISTERS 256
#define MOST_REMEMBERED 256
/* Version 1, and the encodings that every linker uses. */
#define USUAL_INDEX (1 | (DW_EH_PE_pcrel | DW_EH_PE_sdata4) << 8)
#define USUAL_INDEX_TABLE (DW_EH_PE_udata4 | (DW_EH_PE_datarel | DW_EH_PE_sdata4) << 8)
#define HAS_AUGMENTATION 0x100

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

static bool is_wide(const struct frame_table *table)
{
	return table->file->header.e_ident[EI_CLASS] == ELFCLASS64;
}

static struct cursor read_chunk(const struct elf_file *file, uint64_t offset, uint64_t size,
				Elf_Data **data)
{
	*data = size < ELF_TABLE_LIMIT
			? elf_getdata_rawchunk(file->elf, (int64_t)offset, size, ELF_T_BYTE)
			: NULL;
	return cursor_over(*data ? (*data)->d_buf : NULL, *data ? (*data)->d_size : 0);
}

/* Without section headers, the index points at the entries, which end with a zero. */
static void find_by_index(struct frame_table *table)
{
	segment_vec segments = { 0 };
	Elf_Data *data;
	struct cursor index = read_chunk(table->file, table->index.p_offset, 8, &data);

	if ((cursor_u32(&index) & 0xffff) != USUAL_INDEX)
		return;
	table->address = table->index.p_vaddr + 4 + (uint64_t)(int64_t)cursor_s32(&index);
	elf_file_segments(table->file, &segments);
	vec_foreach(segment, &segments) {
		uint64_t skip = table->address - segment->address;

		if (!table->data && skip < segment->size)
			read_chunk(table->file, segment->offset + skip, segment->size - skip,
				   &table->data);
	}
	vec_deinit(&segments);
}

struct frame_table frame_table_of_eh_frame(const struct elf_file *file)
{
	struct elf_section section = elf_file_section_named(file, ".eh_frame");
	struct frame_table table = {
		file, elf_section_data(&section), section.header.sh_addr, true, { 0 }
	};
	GElf_Shdr index = elf_file_section_named(file, ".eh_frame_hdr").header;
	GElf_Phdr header;

	if (table.data) {
		table.index = (GElf_Phdr){ .p_offset = index.sh_offset,
					   .p_vaddr = index.sh_addr,
					   .p_filesz = index.sh_size };
		return table;
	}
	for (int i = 0; i < UINT16_MAX && !table.data && gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type == PT_GNU_EH_FRAME) {
			table.index = header;
			find_by_index(&table);
		}
	}
	return table;
}

static void read_fde(const struct frame_table *table, const Dwarf_FDE *fde, size_t kind,
		     struct frame_entry *entry)
{
	struct cursor body = cursor_over(fde->start, (size_t)(fde->end - fde->start));
	unsigned encoding = kind & 0xff;
	uint64_t start = read_encoded(&body, encoding, is_wide(table));
	uint64_t size = read_encoded(&body, encoding, is_wide(table));

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		start += table->address +
			 (uint64_t)(fde->start - (const uint8_t *)table->data->d_buf);
	if (!body.failed && (encoding & 0xf0) <= DW_EH_PE_pcrel) {
		entry->start = start;
		entry->size = size;
	}
	if (kind & HAS_AUGMENTATION)
		cursor_take(&body, cursor_uleb128(&body));
	body.failed |= kind == HASH_NO_INDEX;
	entry->instructions = body;
	entry->encoding = encoding;
}

bool frame_table_visit(const struct frame_table *table,
		       bool (*visit)(const struct frame_entry *entry, void *context), void *context)
{
	struct hash kinds = { 0 }; /* by the CIE's offset */
	Dwarf_CFI_Entry raw;
	int result = !table->data;

	for (Dwarf_Off at = 0, next; !result; at = next) {
		struct frame_entry entry = { .offset = at };

		result = dwarf_next_cfi(table->file->header.e_ident, table->data,
					table->is_eh_frame, at, &next, &raw);
		if (result)
			break;
		if (dwarf_cfi_cie_p(&raw)) {
			entry.encoding = address_encoding(&raw.cie, is_wide(table));
			entry.instructions = cursor_over(raw.cie.initial_instructions,
							 (size_t)(raw.cie.initial_instructions_end -
								  raw.cie.initial_instructions));
			hash_set_index(
				&kinds, at,
				entry.encoding |
					(*raw.cie.augmentation == 'z' ? HAS_AUGMENTATION : 0));
		} else {
			read_fde(table, &raw.fde, hash_get_index(&kinds, raw.fde.CIE_pointer),
				 &entry);
		}
		result = next > at && visit(&entry, context) ? 0 : -1;
	}
	hash_deinit(&kinds);
	return result > 0;
}

/* The operands of each instruction: a register, a number, a block, an address, or so many bytes. */
static const char *const operands[0x40] = {
	[DW_CFA_nop] = "",
	[DW_CFA_set_loc] = "a",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rn",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_MIPS_advance_loc8] = "8",
	[DW_CFA_GNU_window_save] = "",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "rn",
};

struct check {
	bool wide;
	VEC(uint64_t) offsets;
};

static void skip_operands(struct cursor *code, const char *kinds, unsigned encoding, bool wide)
{
	for (; *kinds; kinds++) {
		if (*kinds == 'a')
			read_encoded(code, encoding, wide);
		else if (*kinds == 'b')
			cursor_take(code, cursor_uleb128(code));
		else if (*kinds <= '9')
			cursor_take(code, (uint64_t)(*kinds - '0'));
		else if (cursor_uleb128(code) >= MOST_REGISTERS && *kinds == 'r')
			code->failed = true;
	}
}

static bool check_entry(const struct frame_entry *entry, void *context)
{
	struct check *check = context;
	struct cursor code = entry->instructions;
	int remembered = 0;

	vec_push(&check->offsets, entry->offset);
	while (cursor_left(&code) && !code.failed && remembered < MOST_REMEMBERED) {
		uint8_t opcode = cursor_u8(&code);
		const char *kinds = opcode < DW_CFA_advance_loc	       ? operands[opcode]
				    : (opcode & 0xc0) == DW_CFA_offset ? "n"
								       : "";

		/* libdw stops here too. */
		if (!kinds)
			return true;
		remembered += (opcode == DW_CFA_remember_state) -
			      (opcode == DW_CFA_restore_state && remembered);
		skip_operands(&code, kinds, entry->encoding, check->wide);
	}
	return !code.failed && remembered < MOST_REMEMBERED;
}

/* libdw goes wherever the index points. */
static bool index_leads_to_entries(const struct frame_table *table, const struct check *check)
{
	Elf_Data *data;
	struct cursor index =
		read_chunk(table->file, table->index.p_offset, table->index.p_filesz, &data);
	uint32_t form = cursor_u32(&index);

	if (!table->index.p_filesz || form >> 24 == DW_EH_PE_omit)
		return true;
	if (form != (USUAL_INDEX | USUAL_INDEX_TABLE << 16))
		return false;
	cursor_u32(&index);
	for (uint32_t left = cursor_u32(&index); left && !index.failed; left--) {
		cursor_u32(&index);

		uint64_t offset = table->index.p_vaddr + (uint64_t)(int64_t)cursor_s32(&index) -
				  table->address;
		size_t at = vec_bisect(known, &check->offsets, *known < offset);

		if (at == check->offsets.count || check->offsets.items[at] != offset)
			return false;
	}
	return !index.failed;
}

bool frame_table_is_modest(const struct frame_table *table)
{
	struct check check = { .wide = is_wide(table) };
	bool modest = table->data && frame_table_visit(table, check_entry, &check) &&
		      index_leads_to_entries(table, &check);

	vec_deinit(&check.offsets);
	return modest;
}
