/* The places in an ELF file that say where functions are. Each adds what it finds, if anything. */
#pragma once

#include "code/contents.h"

enum symbols_found {
	SYMBOLS_NONE,
	SYMBOLS_EXPORTED,
	SYMBOLS_ALL
};

/* The table of that type, SHT_SYMTAB or SHT_DYNSYM. Returns which functions it names. */
enum symbols_found elf_symbols_add(struct contents_builder *builder, const struct elf_file *file,
				   uint32_t type);

/* The value of a symbol of any type, or 0. */
uint64_t elf_symbols_find(const struct elf_file *file, const char *name);

/* A nameless symbol for each entry in .eh_frame. */
void unwind_symbols_add(struct contents_builder *builder, const struct elf_file *file);

/* name@plt for each stub, and name@got for each slot. Call it last: it looks up ifuncs. */
void plt_symbols_add(struct contents_builder *builder, const struct elf_file *file);

/* The table that Go's runtime keeps for tracebacks, which stripping leaves. From Go 1.18. */
bool go_symbols_add(struct contents_builder *builder, const struct elf_file *file);

/* Where an exported function only jumps to a nameless one, that takes its name from name@stub. */
void vdso_symbols_add(struct contents_builder *builder, const struct elf_file *file);
