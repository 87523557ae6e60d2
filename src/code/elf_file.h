/*
 * An ELF file that anyone may have written. It is read, never mapped, so a file that shrinks
 * gives an error and no SIGBUS. A handle belongs to one thread at a time.
 */
#pragma once

#include <gelf.h>

#include "base/cursor.h"

#if defined(__x86_64__)
#define HOST_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define HOST_MACHINE EM_AARCH64
#elif defined(__i386__)
#define HOST_MACHINE EM_386
#else
#define HOST_MACHINE EM_NONE
#endif
#define HOST_DATA (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB)

struct elf_file {
	int fd;
	Elf *elf;
	GElf_Ehdr header;
	struct cursor section_names;
	uint64_t limit; /* the most that is read of it at once: about what it takes up on disk */
};

struct elf_section {
	Elf_Scn *scn; /* NULL if there is no such section */
	GElf_Shdr header;
	const struct elf_file *file;
};

struct segment {
	uint64_t offset, address, size;
	bool executable;
	uint64_t memory_size; /* with the zeros that follow what is in the file */
};

typedef VEC(struct segment) segment_vec;

/* Takes the descriptor, even if it returns NULL because this is no usable ELF file. */
struct elf_file *elf_file_create(int fd);
void elf_file_destroy(struct elf_file *file);
void cleanup_elf_file(struct elf_file **variable);

#define AUTO_ELF_FILE __attribute__((cleanup(cleanup_elf_file)))

/* Start with a zeroed section. Returns false after the last. */
bool elf_file_next_section(const struct elf_file *file, struct elf_section *section);
struct elf_section elf_file_section_at(const struct elf_file *file, size_t index);
struct elf_section elf_file_section_named(const struct elf_file *file, const char *name);
struct elf_section elf_file_section_typed(const struct elf_file *file, uint32_t type);
const char *elf_section_name(const struct elf_file *file, const struct elf_section *section);
bool elf_section_is_plt(const struct elf_section *section);
/* NULL if it has no contents, or too many. They last as long as the file. */
Elf_Data *elf_section_data(const struct elf_section *section);
struct cursor elf_section_cursor(const struct elf_section *section);
/* A string table, which is empty unless its last string ends; and a string of it, or "". */
struct cursor elf_file_strings(const struct elf_file *file, size_t index);
const char *elf_string(struct cursor strings, uint64_t offset);

/* In hexadecimal, or NULL. */
char *elf_file_build_id(const struct elf_file *file);
/* Either may be NULL. An old perf pads a short id with zeros. */
bool build_id_matches(const char *own, const char *wanted);
bool elf_file_has_build_id(const struct elf_file *file, const char *build_id);
bool elf_file_has_dwarf(const struct elf_file *file);

void elf_file_segments(const struct elf_file *file, segment_vec *segments);
bool segments_to_address(const segment_vec *segments, uint64_t offset, uint64_t *address);
bool segments_to_offset(const segment_vec *segments, uint64_t address, uint64_t *offset);
