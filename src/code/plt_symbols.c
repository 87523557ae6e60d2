/*
 * A PLT stub is named by the GOT slot that it jumps through, and the slot by its relocation.
 * Counting stubs instead would go wrong with .plt.sec, .plt.got and ifuncs.
 */
#include "code/elf_symbols.h"

#include "base/hash.h"
#include "base/text.h"
#include "code/arm64.h"

#define NAMES_LIMIT (32u << 20)

struct slots {
	struct contents_builder *builder;
	const struct elf_file *file;
	struct hash names;	/* by the slot's address: an offset in the pool */
	struct hash resolvers;	/* by a function's address: its candidate; made on first use */
	size_t pool_limit;	/* many slots can share one long name */
	uint64_t table_address; /* what %ebx holds in an i386 stub */
};

static bool is_slot(unsigned machine, uint64_t type)
{
	if (machine == EM_AARCH64)
		return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
	/* i386 has the same numbers. */
	return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

static bool is_ifunc_slot(unsigned machine, uint64_t type)
{
	return (machine == EM_AARCH64 && type == R_AARCH64_IRELATIVE) ||
	       (machine == EM_X86_64 && type == R_X86_64_IRELATIVE);
}

/* An ifunc's slot refers to its resolver, which the ifunc's exported name also points at. */
static const char *resolver_name(struct slots *slots, uint64_t address)
{
	const symbol_candidates *functions = &slots->builder->functions;
	const name_pool *pool = &slots->builder->contents->names;

	for (size_t i = 0, count = slots->resolvers.count ? 0 : functions->count; i < count; i++) {
		const struct symbol_candidate *candidate = &functions->items[i];
		size_t known = hash_get_index(&slots->resolvers, candidate->symbol.start);

		if (known == HASH_NO_INDEX ||
		    symbol_is_better_known(candidate, &functions->items[known], pool))
			hash_set_index(&slots->resolvers, candidate->symbol.start, i);
	}

	size_t index = hash_get_index(&slots->resolvers, address);

	return index == HASH_NO_INDEX ? NULL
				      : name_pool_get(pool, functions->items[index].symbol.name);
}

static bool read_relocation(Elf_Data *data, uint32_t type, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (type == SHT_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

static void read_slots(struct slots *slots, const struct elf_section *relocations)
{
	const struct elf_file *file = slots->file;
	struct elf_section table = elf_file_section_at(file, relocations->header.sh_link);
	Elf_Data *data = elf_section_data(relocations), *symbols = elf_section_data(&table);
	struct cursor strings = elf_file_strings(file, table.header.sh_link);
	unsigned machine = file->header.e_machine;
	GElf_Rela relocation;
	GElf_Sym symbol;

	for (int i = 0; data && read_relocation(data, relocations->header.sh_type, i, &relocation);
	     i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		const char *name = NULL;

		if (is_ifunc_slot(machine, type))
			name = resolver_name(slots, (uint64_t)relocation.r_addend);
		else if (is_slot(machine, type) &&
			 gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
			name = elf_string(strings, symbol.st_name);
		if (slots->builder->contents->names.count >= slots->pool_limit)
			return;
		if (!name || !*name)
			continue;

		uint32_t offset =
			name_pool_add_suffixed(&slots->builder->contents->names, name, "@got");

		if (offset >= slots->pool_limit)
			return;
		hash_set_index(&slots->names, relocation.r_offset, offset);
		symbol_candidates_add(&slots->builder->data, relocation.r_offset,
				      machine == EM_386 ? 4 : 8, offset);
	}
}

/* [endbr] [bnd] jmp *slot. Returns the slot's address, or 0. */
static uint64_t x86_stub_slot(const struct slots *slots, struct cursor code, uint64_t address)
{
	const uint8_t *start = code.at;
	struct cursor ahead = code;

	if ((cursor_u32(&ahead) & 0xfeffffff) == 0xfa1e0ff3)
		code = ahead;

	ahead = code;
	if (cursor_u16(&ahead) == 0xbb41) /* mold's mov $index, %r11d */
		code = cursor_at(ahead, sizeof(uint32_t));

	uint8_t opcode = cursor_u8(&code);

	if (opcode == 0xf2)
		opcode = cursor_u8(&code);

	uint8_t operand = cursor_u8(&code);
	uint64_t displacement = (uint64_t)(int64_t)cursor_s32(&code);

	if (code.failed || opcode != 0xff)
		return 0;
	if (slots->file->header.e_machine == EM_X86_64)
		return operand == 0x25 ? address + (uint64_t)(code.at - start) + displacement : 0;
	if (operand == 0xa3)
		return slots->table_address + displacement;
	return operand == 0x25 ? (uint32_t)displacement : 0;
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset]. */
static uint64_t arm64_stub_slot(struct cursor code, uint64_t address)
{
	uint32_t adrp = cursor_u32(&code);

	if (adrp == 0xd503245f) {
		adrp = cursor_u32(&code);
		address += 4;
	}

	uint32_t ldr = cursor_u32(&code);

	if (!arm64_is_adrp(adrp) || adrp % 32 != 16 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	return arm64_page(adrp, address) + (uint64_t)(ldr >> 10 & 0xfff) * 8;
}

static void add_stubs(struct slots *slots, const struct elf_section *section)
{
	struct cursor code = elf_section_cursor(section);
	symbol_candidates *functions = &slots->builder->functions;
	name_pool *pool = &slots->builder->contents->names;
	size_t first = functions->count;

	/* Stubs are 8, 16 or 24 bytes long, and the section's header does not always say which. */
	for (uint64_t at = 0; at < cursor_left(&code); at += 8) {
		uint64_t address = section->header.sh_addr + at;
		uint64_t slot = slots->file->header.e_machine == EM_AARCH64
					? arm64_stub_slot(cursor_at(code, at), address)
					: x86_stub_slot(slots, cursor_at(code, at), address);
		size_t name = hash_get_index(&slots->names, slot);

		if (!slot || pool->count >= slots->pool_limit)
			continue;
		if (functions->count > first) {
			struct symbol *previous = &vec_last(functions).symbol;

			previous->size = (uint32_t)MIN(previous->size, address - previous->start);
		}
		symbol_candidates_add(
			functions, address, MIN(24, cursor_left(&code) - at),
			name == HASH_NO_INDEX
				? SYMBOL_NAMELESS
				: name_pool_add_suffixed(pool, pool->items + name, "@plt"));
	}
}

void plt_symbols_add(struct contents_builder *builder, const struct elf_file *file)
{
	struct slots slots = { .builder = builder,
			       .file = file,
			       .pool_limit = MIN(builder->contents->names.count + NAMES_LIMIT,
						 SYMBOL_NAMELESS) };
	struct elf_section table = elf_file_section_named(file, ".got.plt");
	unsigned machine = file->header.e_machine;

	if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
		return;
	slots.table_address =
		(table.scn ? table : elf_file_section_named(file, ".got")).header.sh_addr;
	for (struct elf_section section = { 0 }; elf_file_next_section(file, &section);)
		if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
		    section.header.sh_flags & SHF_ALLOC)
			read_slots(&slots, &section);
	for (struct elf_section section = { 0 }; elf_file_next_section(file, &section);)
		if (elf_section_is_plt(&section))
			add_stubs(&slots, &section);
	hash_deinit(&slots.names);
	hash_deinit(&slots.resolvers);
}
