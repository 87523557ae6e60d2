#include "code/frame_table.h"

#include "base/file.h"

#define CIE_LIMIT 1024
#define FDE_LIMIT (256u << 10)
#define INDEX_ROW_SIZE 8

struct frame_start {
	uint64_t address, offset;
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

/* Without section headers, the index points at the entries, which end with a zero. */
static void find_by_index(const struct elf_file *file, const struct segment *index,
			  struct segment *entries)
{
	segment_vec segments = { 0 };
	int32_t head[2];

	if (!file_read_at(file->fd, head, sizeof(head), index->offset) ||
	    (head[0] ^ FRAME_INDEX_FORM) & 0xffff)
		return;
	entries->address = index->address + 4 + (uint64_t)(int64_t)head[1];
	elf_file_segments(file, &segments);
	vec_foreach(segment, &segments) {
		uint64_t skip = entries->address - segment->address;

		if (!entries->size && skip < segment->size) {
			entries->offset = segment->offset + skip;
			entries->size = segment->size - skip;
		}
	}
	vec_deinit(&segments);
}

static struct segment find_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header = elf_file_section_named(file, name).header;

	return (struct segment){ header.sh_offset, header.sh_addr, .size = header.sh_size };
}

void frame_table_locate(const struct elf_file *file, struct segment *entries, struct segment *index)
{
	GElf_Phdr header;

	*entries = find_section(file, ".eh_frame");
	*index = find_section(file, ".eh_frame_hdr");
	for (int i = 0; !entries->size && gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type != PT_GNU_EH_FRAME)
			continue;
		*index = (struct segment){ header.p_offset, header.p_vaddr,
					   .size = header.p_filesz };
		find_by_index(file, index, entries);
		break;
	}
}

/* As dwarf_next_cfi(): 0, or 1 at the end, or -1. An entry that is longer than `limit` is -1. */
static int read_raw(const struct frame_table *table, uint64_t offset, size_t limit, Dwarf_Off *next,
		    Dwarf_CFI_Entry *raw)
{
	const unsigned char identity[EI_NIDENT] = {
		[EI_CLASS] = table->is_wide ? ELFCLASS64 : ELFCLASS32, [EI_DATA] = HOST_DATA
	};
	size_t size = cursor_left(&table->entries);

	if (offset >= size)
		return 1;

	Elf_Data data = { .d_buf = (void *)table->entries.at, .d_size = MIN(size, offset + limit) };

	return dwarf_next_cfi(identity, &data, table->is_eh_frame, offset, next, raw);
}

/* The CIE that `entry` has from before is not read again. */
static bool read_cie(const struct frame_table *table, uint64_t offset, struct frame_entry *entry)
{
	Dwarf_CFI_Entry raw;
	Dwarf_Off next;

	if (entry->cie.augmentation && entry->cie_offset == offset)
		return true;
	if (read_raw(table, offset, CIE_LIMIT, &next, &raw) != 0 || !dwarf_cfi_cie_p(&raw))
		return false;
	entry->cie = raw.cie;
	entry->cie_offset = offset;
	return true;
}

static bool read_fde(const struct frame_table *table, const Dwarf_FDE *fde,
		     struct frame_entry *entry)
{
	if (fde->end < fde->start || !read_cie(table, fde->CIE_pointer, entry))
		return false;

	struct cursor body = cursor_over(fde->start, (size_t)(fde->end - fde->start));
	unsigned encoding = address_encoding(&entry->cie, table->is_wide);

	entry->start = read_encoded(&body, encoding, table->is_wide);
	entry->size = read_encoded(&body, encoding, table->is_wide);
	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		entry->start += table->address + (uint64_t)(fde->start - table->entries.at);
	if (*entry->cie.augmentation == 'z')
		cursor_take(&body, cursor_uleb128(&body));
	entry->instructions = body;
	return !body.failed && (encoding & 0xf0) <= DW_EH_PE_pcrel;
}

bool frame_table_visit(const struct frame_table *table,
		       void (*visit)(const struct frame_entry *entry, void *context), void *context)
{
	struct frame_entry entry = { 0 };
	bool intact = true;

	for (Dwarf_Off next = 0;; entry.offset = next) {
		Dwarf_CFI_Entry raw;
		int result = read_raw(table, entry.offset, FDE_LIMIT, &next, &raw);

		if (result || next <= entry.offset)
			return result > 0 && intact;
		if (dwarf_cfi_cie_p(&raw))
			continue;
		if (!read_fde(table, &raw.fde, &entry))
			intact = false;
		else if (entry.size)
			visit(&entry, context);
	}
}

static void note_start(const struct frame_entry *entry, void *context)
{
	struct frame_table *table = context;

	vec_push(&table->starts, { entry->start, entry->offset });
}

static int compare_starts(const void *left, const void *right)
{
	const struct frame_start *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

bool frame_table_prepare(struct frame_table *table)
{
	struct cursor head = table->index;
	uint32_t form = cursor_u32(&head);

	cursor_u32(&head);

	uint64_t size = (uint64_t)cursor_u32(&head) * INDEX_ROW_SIZE;

	if (form == FRAME_INDEX_FORM && size && size <= cursor_left(&head)) {
		table->index = cursor_over(head.at, size);
		return true;
	}
	table->index = cursor_over(NULL, 0);
	if (cursor_left(&table->entries) > UNINDEXED_LIMIT ||
	    !frame_table_visit(table, note_start, table))
		return false;
	vec_sort(&table->starts, compare_starts);
	return true;
}

void frame_table_deinit(struct frame_table *table)
{
	vec_deinit(&table->starts);
}

static struct frame_start start_at(const struct frame_table *table, size_t index)
{
	if (table->starts.count)
		return table->starts.items[index];

	struct cursor row = cursor_at(table->index, index * INDEX_ROW_SIZE);
	uint64_t address = table->index_address + (uint64_t)(int64_t)cursor_s32(&row);
	uint64_t place = table->index_address + (uint64_t)(int64_t)cursor_s32(&row);

	return (struct frame_start){ address, place - table->address };
}

enum frame_found frame_table_find(const struct frame_table *table, uint64_t address,
				  struct frame_entry *entry)
{
	size_t low = 0, high = table->starts.count + cursor_left(&table->index) / INDEX_ROW_SIZE;
	Dwarf_CFI_Entry raw;
	Dwarf_Off next;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (start_at(table, middle).address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return FRAME_NONE;
	*entry = (struct frame_entry){ .offset = start_at(table, low - 1).offset };
	if (read_raw(table, entry->offset, FDE_LIMIT, &next, &raw) != 0 || dwarf_cfi_cie_p(&raw) ||
	    !read_fde(table, &raw.fde, entry))
		return FRAME_DAMAGED;
	return address - entry->start < entry->size ? FRAME_FOUND : FRAME_NONE;
}
