#include "code/frame_rules.h"

#define MOST_REGISTERS 256
#define MOST_REMEMBERED 256

/* The image begins so. Its one FDE is for code at address 0. */
struct head {
	Elf64_Ehdr file;
	Elf64_Phdr segment;
	struct index {
		uint32_t form, to_entries, count, start, entry;
	} index;
};

/* The operands of each instruction: a register, a number, a block, or so many bytes. */
static const char *const operands[0x40] = {
	[DW_CFA_nop] = "",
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

static void skip_operands(struct cursor *code, const char *kinds)
{
	for (; *kinds; kinds++) {
		if (*kinds == 'b')
			cursor_take(code, cursor_uleb128(code));
		else if (*kinds <= '9')
			cursor_take(code, (uint64_t)(*kinds - '0'));
		else if (cursor_uleb128(code) >= MOST_REGISTERS && *kinds == 'r')
			code->failed = true;
	}
}

/* libdw makes room for as many registers as any instruction names, in each remembered state. */
static bool is_modest(struct cursor code)
{
	int remembered = 0;

	while (cursor_left(&code) && !code.failed && remembered < MOST_REMEMBERED) {
		uint8_t opcode = cursor_u8(&code);
		const char *kinds = opcode < DW_CFA_advance_loc	       ? operands[opcode]
				    : (opcode & 0xc0) == DW_CFA_offset ? "n"
								       : "";

		if (!kinds)
			return false;
		remembered += (opcode == DW_CFA_remember_state) -
			      (opcode == DW_CFA_restore_state && remembered);
		skip_operands(&code, kinds);
	}
	return !code.failed && remembered < MOST_REMEMBERED;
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
static bool put_instructions(byte_vec *image, size_t start, const uint8_t *code, const uint8_t *end)
{
	size_t at = image->count;

	if (end < code)
		return false;
	vec_append(image, code, (size_t)(end - code));

	uint32_t length = (uint32_t)(image->count - start - sizeof(length));

	memcpy(image->items + start, &length, sizeof(length));
	return is_modest(cursor_over(image->items + at, image->count - at));
}

static bool put_cie(byte_vec *image, const Dwarf_CIE *cie)
{
	const char *augmentation = strchr(cie->augmentation, 'S') ? "zS" : "z";
	size_t start = image->count;

	PUT(image, uint64_t, 0); /* its length and id */
	vec_push(image, 3);	 /* its version */
	vec_append(image, augmentation, strlen(augmentation) + 1);
	return put_small(image, (int64_t)MIN(cie->code_alignment_factor, INT32_MAX)) &&
	       put_small(image, cie->data_alignment_factor) &&
	       put_small(image, (int64_t)MIN(cie->return_address_register, MOST_REGISTERS)) &&
	       put_small(image, 0) &&
	       put_instructions(image, start, cie->initial_instructions,
				cie->initial_instructions_end);
}

static bool put_fde(byte_vec *image, const struct frame_entry *entry)
{
	size_t start = image->count;

	PUT(image, uint32_t, 0);
	PUT(image, uint32_t, (uint32_t)(start + sizeof(uint32_t) - sizeof(struct head)));
	PUT(image, uint64_t, 0);
	PUT(image, uint64_t, entry->size);
	vec_push(image, 0);
	return put_instructions(image, start, entry->instructions.at, entry->instructions.end);
}

static bool make_image(byte_vec *image, const struct frame_entry *entry, unsigned machine)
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

	vec_append(image, &head, sizeof(head));
	if (!put_cie(image, &entry->cie))
		return false;
	head.index.entry = (uint32_t)(image->count - index_at);
	memcpy(image->items, &head, sizeof(head));
	return put_fde(image, entry);
}

void frame_rules_init(struct frame_rules *rules, const struct frame_entry *entry, unsigned machine,
		      uint64_t address)
{
	*rules = (struct frame_rules){ 0 };
	if (!make_image(&rules->image, entry, machine))
		return;
	rules->elf = elf_memory((char *)rules->image.items, rules->image.count);
	rules->table = rules->elf ? dwarf_getcfi_elf(rules->elf) : NULL;
	if (dwarf_cfi_addrframe(rules->table, address - entry->start, &rules->frame) != 0)
		rules->frame = NULL;
}

void frame_rules_deinit(struct frame_rules *rules)
{
	free(rules->frame);
	if (rules->table)
		dwarf_cfi_end(rules->table);
	elf_end(rules->elf);
	vec_deinit(&rules->image);
}
