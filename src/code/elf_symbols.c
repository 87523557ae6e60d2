#include "code/elf_symbols.h"

/* Each is compared with each, and a process can write over its own vDSO. */
#define MOST_VDSO_FUNCTIONS 512
#define MOLDS_STUB "$plt"

/* Appends a string table to the pool. Returns its offset there, or SYMBOL_NAMELESS. */
static uint32_t read_strings(name_pool *pool, const struct elf_file *file,
			     const struct elf_section *strings)
{
	size_t base = pool->count, size = strings->header.sh_size;

	if (strings->header.sh_type != SHT_STRTAB || size > file->limit ||
	    base + size >= SYMBOL_NAMELESS)
		return SYMBOL_NAMELESS;
	vec_reserve(pool, size + 1);
	if (!file_read_at(file->fd, pool->items + base, size, strings->header.sh_offset))
		return SYMBOL_NAMELESS;
	pool->count += size;
	vec_push(pool, '\0');
	return (uint32_t)base;
}

/* Assemblers' own labels, and Arm's markers of code and data. */
static bool is_marker(const char *name)
{
	return !name[0] || name[0] == '$' || (name[0] == '.' && name[1] == 'L');
}

/* They are named like any other linker's instead. */
static bool is_molds_stub(const char *name)
{
	return memmem(name, strnlen(name, 256), MOLDS_STUB, strlen(MOLDS_STUB));
}

/* Hand-written assembly often has no size. It runs to the next symbol, or its section's end. */
static uint64_t unsized_extent(const struct elf_file *file, const GElf_Sym *symbol)
{
	GElf_Shdr section = elf_file_section_at(file, symbol->st_shndx).header;
	uint64_t offset = symbol->st_value - section.sh_addr;

	return section.sh_flags & SHF_EXECINSTR && offset < section.sh_size
		       ? section.sh_size - offset
		       : 0;
}

static void add_symbol(struct contents_builder *builder, const struct elf_file *file,
		       const GElf_Sym *symbol, uint32_t name, bool complete)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	struct symbol_candidate candidate = {
		.symbol = { symbol->st_value, (uint32_t)MIN(symbol->st_size, UINT32_MAX), name },
		.exported = GELF_ST_BIND(symbol->st_info) != STB_LOCAL,
	};

	if (type == STT_OBJECT && symbol->st_size) {
		vec_push(&builder->data, candidate);
		return;
	}
	if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
		return;
	if (file->header.e_machine == EM_ARM)
		candidate.symbol.start &= ~UINT64_C(1); /* the Thumb bit */
	if (!symbol->st_size || type == STT_NOTYPE) {
		uint64_t extent = unsized_extent(file, symbol);

		if (!extent || is_marker(builder->contents->names.items + name))
			return;
		/* In a partial table, what follows may be other functions that are not listed. */
		if (!symbol->st_size) {
			candidate.open_ended = true;
			candidate.symbol.size = complete ? (uint32_t)MIN(extent, UINT32_MAX) : 1;
		}
	}
	vec_push(&builder->functions, candidate);
}

enum symbols_found elf_symbols_add(struct contents_builder *builder, const struct elf_file *file,
				   uint32_t type)
{
	struct elf_section table = elf_file_section_typed(file, type);
	struct elf_section strings = elf_file_section_at(file, table.header.sh_link);
	Elf_Data *data = elf_section_data(&table);
	uint32_t base =
		data ? read_strings(&builder->contents->names, file, &strings) : SYMBOL_NAMELESS;
	size_t before = builder->functions.count;
	bool has_locals = false; /* they come before all the others */
	/* A program that is all assembly may have only labels; without unwind entries, trust them.
	 */
	bool complete = type == SHT_SYMTAB && !elf_file_section_named(file, ".eh_frame").scn &&
			!elf_file_section_typed(file, SHT_DYNSYM).scn;
	const name_pool *names = &builder->contents->names;
	/* One search of them all spares most files a search of each. */
	bool has_stubs = base != SYMBOL_NAMELESS && memmem(names->items + base, names->count - base,
							   MOLDS_STUB, strlen(MOLDS_STUB));
	GElf_Sym symbol;

	for (int i = 1; base != SYMBOL_NAMELESS && gelf_getsym(data, i, &symbol); i++) {
		if (!symbol.st_name || symbol.st_name >= strings.header.sh_size ||
		    symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS)
			continue;
		has_locals |=
			type == SHT_SYMTAB && symbol.st_info == GELF_ST_INFO(STB_LOCAL, STT_FUNC);
		if (!has_stubs || !is_molds_stub(names->items + base + symbol.st_name))
			add_symbol(builder, file, &symbol, base + symbol.st_name,
				   complete || has_locals);
	}
	if (builder->functions.count == before)
		return SYMBOLS_NONE;
	return complete || has_locals ? SYMBOLS_ALL : SYMBOLS_EXPORTED;
}

uint64_t elf_symbols_find(const struct elf_file *file, const char *name)
{
	struct elf_section table = elf_file_section_typed(file, SHT_SYMTAB);
	struct cursor strings = elf_file_strings(file, table.header.sh_link);
	Elf_Data *data = elf_section_data(&table);
	GElf_Sym symbol;

	for (int i = 1; data && gelf_getsym(data, i, &symbol); i++)
		if (strcmp(elf_string(strings, symbol.st_name), name) == 0)
			return symbol.st_value;
	return 0;
}

/* Where the function goes if it is one x86 jump, perhaps after an endbr; otherwise 0. */
static uint64_t jump_target(const struct elf_section *text, const struct symbol *symbol)
{
	struct cursor code =
		cursor_at(elf_section_cursor(text), symbol->start - text->header.sh_addr);

	if (symbol->size != 5 && symbol->size != 9)
		return 0;
	cursor_take(&code, symbol->size - 5);

	uint8_t opcode = cursor_u8(&code);
	int64_t distance = cursor_s32(&code);

	return opcode == 0xe9 ? symbol->start + symbol->size + (uint64_t)distance : 0;
}

void vdso_symbols_add(struct contents_builder *builder, const struct elf_file *file)
{
	struct elf_section text = elf_file_section_named(file, ".text");

	if ((file->header.e_machine != EM_X86_64 && file->header.e_machine != EM_386) ||
	    builder->functions.count > MOST_VDSO_FUNCTIONS)
		return;
	for (size_t i = 0, count = builder->functions.count; i < count; i++) {
		struct symbol body = builder->functions.items[i].symbol;
		struct symbol stub = { .name = SYMBOL_NAMELESS };
		bool shared = false;

		for (size_t j = 0; j < count && body.name == SYMBOL_NAMELESS; j++) {
			const struct symbol *other = &builder->functions.items[j].symbol;

			if (other->name == SYMBOL_NAMELESS ||
			    jump_target(&text, other) != body.start)
				continue;
			shared |= stub.start && stub.start != other->start;
			if (!stub.start || builder->contents->names.items[other->name] != '_')
				stub = *other;
		}
		if (!stub.start || shared)
			continue;

		uint32_t renamed =
			name_pool_add_suffixed(&builder->contents->names,
					       builder->contents->names.items + stub.name, "@stub");

		vec_foreach(other, &builder->functions)
			if (other->symbol.start == stub.start)
				other->symbol.name = renamed;
		symbol_candidates_add(&builder->functions, body.start, body.size, stub.name);
	}
}
