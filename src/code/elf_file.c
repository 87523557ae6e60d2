#include "code/elf_file.h"

#include <elfutils/libdwelf.h>
#include <pthread.h>

#include "base/file.h"
#include "base/text.h"

#define TABLE_LIMIT (UINT64_C(1) << 30)
#define HOLE_LIMIT (UINT64_C(16) << 20)
#define SECTION_NAMES_LIMIT (1u << 20)
#define SECTION_NAME_LIMIT 256

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

/* libelf makes room for every header at once, and an extended count can be in the billions. */
static bool has_plain_counts(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (!file_read_at(fd, &header, sizeof(header), 0) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_phnum != PN_XNUM &&
		       (header.narrow.e_shnum || !header.narrow.e_shoff);
	return header.wide.e_phnum != PN_XNUM && (header.wide.e_shnum || !header.wide.e_shoff);
}

/* A sparse file costs its maker nothing, however large it is. */
static uint64_t find_limit(int fd, uint64_t size)
{
	uint64_t limit = HOLE_LIMIT;

	for (struct file_extent extent = { 0 };
	     limit < MIN(size, TABLE_LIMIT) && file_next_stored(fd, size, &extent);)
		limit += extent.end - extent.start;
	return MIN(limit, TABLE_LIMIT);
}

/* libdw looks at them too, and would unpack them or search them for an end each time. */
static bool read_section_names(struct elf_file *file)
{
	size_t index = 0;

	elf_getshdrstrndx(file->elf, &index);

	struct elf_section names = elf_file_section_at(file, index);

	if (names.header.sh_size > SECTION_NAMES_LIMIT)
		return false;
	file->section_names = elf_file_strings(file, index);
	return cursor_left(&file->section_names) || names.header.sh_type != SHT_STRTAB ||
	       !elf_section_data(&names);
}

/* libelf reads sections and notes whole. They may all claim the same bytes, or a hole's. */
static bool has_modest_tables(const struct elf_file *file, uint64_t file_size)
{
	uint64_t all = 0, tables = 0, notes = 0;
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++)
		if (header.p_type == PT_NOTE)
			notes += MIN(header.p_filesz, MIN(file_size, TABLE_LIMIT + 1));
	for (struct elf_section section = { 0 }; elf_file_next_section(file, &section);) {
		uint64_t size = section.header.sh_type == SHT_NOBITS ? 0 : section.header.sh_size;

		all += MIN(size, file_size);
		if (section.header.sh_type != SHT_PROGBITS ||
		    strstr(elf_section_name(file, &section), "plt"))
			tables += MIN(size, file_size);
		if (all / 2 > file_size || tables > file->limit)
			return false;
	}
	return notes <= file->limit;
}

struct elf_file *elf_file_create(int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct file_info info;

	if (fd < 0)
		return NULL;
	pthread_once(&once, start_libelf);

	AUTO_ELF_FILE struct elf_file *file = NEW(struct elf_file);

	file->fd = fd;
	if (!file_inspect(fd, &info) || !has_plain_counts(fd))
		return NULL;
	file->limit = find_limit(fd, info.id.size);
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return NULL;
	return read_section_names(file) && has_modest_tables(file, info.id.size) ? TAKE(file)
										 : NULL;
}

void elf_file_destroy(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	cleanup_close(&file->fd);
	free(file);
}

void cleanup_elf_file(struct elf_file **variable)
{
	elf_file_destroy(*variable);
}

bool elf_file_next_section(const struct elf_file *file, struct elf_section *section)
{
	section->file = file;
	section->scn = elf_nextscn(file->elf, section->scn);
	if (section->scn && gelf_getshdr(section->scn, &section->header))
		return true;
	*section = (struct elf_section){ 0 };
	return false;
}

struct elf_section elf_file_section_at(const struct elf_file *file, size_t index)
{
	struct elf_section section = { .scn = elf_getscn(file->elf, index), .file = file };

	if (!section.scn || !gelf_getshdr(section.scn, &section.header))
		return (struct elf_section){ 0 };
	return section;
}

const char *elf_section_name(const struct elf_file *file, const struct elf_section *section)
{
	const char *name = elf_string(file->section_names, section->header.sh_name);

	return strnlen(name, SECTION_NAME_LIMIT) < SECTION_NAME_LIMIT ? name : "";
}

bool elf_section_is_plt(const struct elf_section *section)
{
	const char *name = elf_section_name(section->file, section);

	return text_starts_with(name, ".plt") || strcmp(name, ".iplt") == 0;
}

struct elf_section elf_file_section_named(const struct elf_file *file, const char *name)
{
	struct elf_section section = { 0 };

	while (elf_file_next_section(file, &section))
		if (section.header.sh_type != SHT_NOBITS &&
		    strcmp(elf_section_name(file, &section), name) == 0)
			break;
	return section;
}

struct elf_section elf_file_section_typed(const struct elf_file *file, uint32_t type)
{
	struct elf_section section = { 0 };

	while (elf_file_next_section(file, &section))
		if (section.header.sh_type == type)
			break;
	return section;
}

Elf_Data *elf_section_data(const struct elf_section *section)
{
	if (!section->scn || section->header.sh_size > section->file->limit)
		return NULL;

	Elf_Data *data = elf_getdata(section->scn, NULL);

	return data && data->d_buf ? data : NULL;
}

struct cursor elf_section_cursor(const struct elf_section *section)
{
	const Elf_Data *data = elf_section_data(section);

	return data ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

struct cursor elf_file_strings(const struct elf_file *file, size_t index)
{
	struct elf_section section = elf_file_section_at(file, index);
	struct cursor strings = elf_section_cursor(&section);

	return section.header.sh_type == SHT_STRTAB &&
			       !(section.header.sh_flags & SHF_COMPRESSED) &&
			       cursor_left(&strings) && !strings.end[-1]
		       ? strings
		       : cursor_over(NULL, 0);
}

const char *elf_string(struct cursor strings, uint64_t offset)
{
	return offset < cursor_left(&strings) ? (const char *)strings.at + offset : "";
}

char *elf_file_build_id(const struct elf_file *file)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);

	return size >= 2 && size <= 64 ? text_hex(bytes, (size_t)size) : NULL;
}

bool build_id_matches(const char *own, const char *wanted)
{
	return own && wanted && text_starts_with(wanted, own) &&
	       !wanted[strlen(own) + strspn(wanted + strlen(own), "0")];
}

bool elf_file_has_build_id(const struct elf_file *file, const char *build_id)
{
	AUTO_FREE char *own = elf_file_build_id(file);

	return build_id_matches(own, build_id);
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_section_named(file, ".debug_info").scn ||
	       elf_file_section_named(file, ".zdebug_info").scn;
}

void elf_file_segments(const struct elf_file *file, segment_vec *segments)
{
	GElf_Phdr header;

	for (int i = 0; i < UINT16_MAX && gelf_getphdr(file->elf, i, &header); i++)
		if (header.p_type == PT_LOAD)
			vec_push(segments, { header.p_offset, header.p_vaddr, header.p_filesz,
					     header.p_flags & PF_X, header.p_memsz });
}

bool segments_to_address(const segment_vec *segments, uint64_t offset, uint64_t *address)
{
	const struct segment *found = NULL;

	vec_foreach(segment, segments)
		if (offset - segment->offset < segment->size && (!found || !found->executable))
			found = segment;
	if (found)
		*address = offset - found->offset + found->address;
	return found;
}

bool segments_to_offset(const segment_vec *segments, uint64_t address, uint64_t *offset)
{
	vec_foreach(segment, segments) {
		if (address - segment->address < segment->size) {
			*offset = address - segment->address + segment->offset;
			return true;
		}
	}
	return false;
}
