#include "code/elf_file.h"

#include <elfutils/libdwelf.h>
#include <pthread.h>

#include "base/file.h"
#include "base/text.h"

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

/* libelf reads sections whole. They may all claim the same bytes, or a sparse file's. */
static bool has_modest_tables(const struct elf_file *file)
{
	uint64_t all = 0, tables = 0;
	struct file_info info;

	if (!file_inspect(file->fd, &info))
		return false;
	for (struct elf_section section = { 0 }; elf_file_next_section(file, &section);) {
		uint64_t size = section.header.sh_type == SHT_NOBITS ? 0 : section.header.sh_size;

		all += MIN(size, info.id.size);
		if (section.header.sh_type != SHT_PROGBITS ||
		    strstr(elf_section_name(file, &section), "plt"))
			tables += MIN(size, info.id.size);
		if (all / 2 > info.id.size || tables > ELF_TABLE_LIMIT)
			return false;
	}
	return true;
}

struct elf_file *elf_file_create(int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (fd < 0)
		return NULL;
	pthread_once(&once, start_libelf);

	AUTO_ELF_FILE struct elf_file *file = NEW(struct elf_file);

	file->fd = fd;
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return NULL;
	elf_getshdrstrndx(file->elf, &file->section_names);
	if (elf_file_section_at(file, file->section_names).header.sh_size > ELF_TABLE_LIMIT)
		return NULL;
	return has_modest_tables(file) ? TAKE(file) : NULL;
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
	section->scn = elf_nextscn(file->elf, section->scn);
	if (section->scn && gelf_getshdr(section->scn, &section->header))
		return true;
	*section = (struct elf_section){ 0 };
	return false;
}

struct elf_section elf_file_section_at(const struct elf_file *file, size_t index)
{
	struct elf_section section = { .scn = elf_getscn(file->elf, index) };

	if (!section.scn || !gelf_getshdr(section.scn, &section.header))
		return (struct elf_section){ 0 };
	return section;
}

const char *elf_section_name(const struct elf_file *file, const struct elf_section *section)
{
	const char *name = elf_strptr(file->elf, file->section_names, section->header.sh_name);

	return name ? name : "";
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
	if (!section->scn || section->header.sh_size > ELF_TABLE_LIMIT)
		return NULL;

	Elf_Data *data = elf_getdata(section->scn, NULL);

	return data && data->d_buf ? data : NULL;
}

struct cursor elf_section_cursor(const struct elf_section *section)
{
	const Elf_Data *data = elf_section_data(section);

	return data ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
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
