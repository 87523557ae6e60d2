#include "code/frame_rules.h"

#define MOST_REGISTERS 256
#define MOST_REMEMBERED 256

/* The image begins so. Its one FDE is for one byte at address 0. */
struct head {
	Elf64_Ehdr file;
	Elf64_Phdr segment;
	struct index {
		uint32_t form, to_entries, count, start, entry;
	} index;
};

/* The operands of each instruction: a register, a number or a block. */
static const char *const operands[0x40] = {
	[DW_CFA_offset_extended] = "rn",    [DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",	    [DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rn",	    [DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",    [DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",  [DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn", [DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",   [DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",	    [DW_CFA_val_expression] = "rb",
	[DW_CFA_GNU_window_save] = "",	    [DW_CFA_GNU_negative_offset_extended] = "rn",
};

/* libdw makes room for as many registers as any instruction names. */
static void skip_operands(struct cursor *code, uint8_t opcode)
{
	const char *kinds = opcode < DW_CFA_advance_loc	       ? operands[opcode]
			    : (opcode & 0xc0) == DW_CFA_offset ? "n"
							       : "";

	code->failed |= !kinds;
	for (; kinds && *kinds; kinds++) {
		uint64_t number = cursor_uleb128(code);

		if (*kinds == 'b')
			cursor_take(code, number);
		code->failed |= *kinds == 'r' && number >= MOST_REGISTERS;
	}
}

/* Returns whether the instruction changes no rule; then it has been read. */
static bool read_advance(struct cursor *code, uint8_t opcode, uint64_t *distance)
{
	if ((opcode & 0xc0) == DW_CFA_advance_loc)
		*distance += opcode & 0x3f;
	else if (opcode == DW_CFA_advance_loc1)
		*distance += cursor_u8(code);
	else if (opcode == DW_CFA_advance_loc2)
		*distance += cursor_u16(code);
	else if (opcode == DW_CFA_advance_loc4)
		*distance += cursor_u32(code);
	else if (opcode == DW_CFA_GNU_args_size)
		cursor_uleb128(code);
	else
		return opcode == DW_CFA_nop;
	return true;
}

/* Leaves, of the instructions from `start` on, those that hold `distance` units into the code. */
static bool keep_holding(byte_vec *image, size_t start, uint64_t distance)
{
	struct cursor code = cursor_over(image->items + start, image->count - start);
	size_t remembered[MOST_REMEMBERED], depth = 0, end = start;

	for (uint64_t reached = 0; reached <= distance && cursor_left(&code) && !code.failed;) {
		const uint8_t *instruction = code.at;
		uint8_t opcode = cursor_u8(&code);

		if (opcode == DW_CFA_remember_state && depth < MOST_REMEMBERED) {
			remembered[depth++] = end;
		} else if (opcode == DW_CFA_restore_state && depth) {
			end = remembered[--depth];
		} else if (!read_advance(&code, opcode, &reached)) {
			skip_operands(&code, opcode);
			while (!code.failed && instruction < code.at)
				image->items[end++] = *instruction++;
		}
	}
	image->count = end;
	return !code.failed;
}

#define PUT(image, type, ...) vec_append(image, &(type){ __VA_ARGS__ }, sizeof(type))

/* As LEB128, in two bytes. Returns whether it fits. */
static bool put_small(byte_vec *image, int64_t value)
{
	vec_push(image, (uint8_t)(value | 0x80));
	vec_push(image, (uint8_t)((uint64_t)value >> 7 & 0x7f));
	return value > -4096 && value < 4096;
}

/* Ends the entry that begins at `start` with a copy of its instructions, and checks that copy. */
static bool put_instructions(byte_vec *image, size_t start, struct cursor code, uint64_t distance)
{
	size_t at = image->count;

	if (code.end < code.at)
		return false;
	vec_append(image, code.at, cursor_left(&code));

	bool is_sound = keep_holding(image, at, distance);
	uint32_t length = (uint32_t)(image->count - start - sizeof(length));

	memcpy(image->items + start, &length, sizeof(length));
	return is_sound;
}

static bool put_cie(byte_vec *image, const Dwarf_CIE *cie)
{
	const char *augmentation = strchr(cie->augmentation, 'S') ? "zS" : "z";
	size_t start = image->count;

	PUT(image, uint64_t, 0); /* its length and id */
	vec_push(image, 3);	 /* its version */
	vec_append(image, augmentation, strlen(augmentation) + 1);
	return put_small(image, 1) && put_small(image, cie->data_alignment_factor) &&
	       put_small(image, (int64_t)MIN(cie->return_address_register, MOST_REGISTERS)) &&
	       put_small(image, 0) &&
	       put_instructions(image, start,
				(struct cursor){ .at = cie->initial_instructions,
						 .end = cie->initial_instructions_end },
				UINT64_MAX);
}

static bool put_fde(byte_vec *image, const struct frame_entry *entry, uint64_t address)
{
	size_t start = image->count;

	PUT(image, uint32_t, 0);
	PUT(image, uint32_t, (uint32_t)(start + sizeof(uint32_t) - sizeof(struct head)));
	PUT(image, uint64_t, 0);
	PUT(image, uint64_t, 1);
	vec_push(image, 0);
	return put_instructions(image, start, entry->instructions,
				(address - entry->start) /
					MAX(entry->cie.code_alignment_factor, 1));
}

void frame_image_make(byte_vec *image, const struct frame_entry *entry, unsigned machine,
		      uint64_t address)
{
	const size_t index_at = offsetof(struct head, index);
	struct head head = {
		.file = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, HOST_DATA, EV_CURRENT },
			  .e_machine = (uint16_t)machine,
			  .e_phoff = sizeof(head.file),
			  .e_phentsize = sizeof(head.segment),
			  .e_phnum = 1 },
		.segment = { PT_GNU_EH_FRAME, .p_offset = index_at,
			     .p_filesz = sizeof(head.index) },
		.index = { FRAME_INDEX_FORM, sizeof(head) - index_at - sizeof(uint32_t),
			   .count = 1 },
	};

	image->count = 0;
	vec_append(image, &head, sizeof(head));

	bool is_sound = put_cie(image, &entry->cie);

	head.index.entry = (uint32_t)(image->count - index_at);
	memcpy(image->items, &head, sizeof(head));
	if (!is_sound || !put_fde(image, entry, address))
		image->count = 0;
}

struct frame_rules frame_rules_read(const byte_vec *image)
{
	struct frame_rules rules = { .elf = image->count
						    ? elf_memory((char *)image->items, image->count)
						    : NULL };

	rules.table = rules.elf ? dwarf_getcfi_elf(rules.elf) : NULL;
	if (dwarf_cfi_addrframe(rules.table, 0, &rules.frame) != 0)
		rules.frame = NULL;
	return rules;
}

void frame_rules_deinit(struct frame_rules *rules)
{
	free(rules->frame);
	if (rules->table)
		dwarf_cfi_end(rules->table);
	elf_end(rules->elf);
}
