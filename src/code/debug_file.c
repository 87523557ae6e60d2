#include "code/debug_file.h"

#include <errno.h>
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file_system.h"
#include "base/text.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define CHECKSUM_LIMIT (UINT64_C(8) << 30)
#define HURRIED_CHECKSUM_LIMIT (64u << 20)
#define LINK_LIMIT 4096
#define EMBEDDED_LIMIT (256u << 20)
#define CHUNK_SIZE 65536

struct wanted {
	char *build_id;
	const char *link; /* a file name, which comes with a checksum */
	uint32_t checksum;
	uint64_t checksum_limit;
	char *refusal; /* of the first file that was in one of the places */
};

char *debug_file_path(const char *build_id)
{
	return xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
}

char *debug_file_cached(const char *build_id, const char *part)
{
	const char *given = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	return xasprintf("%s%s/.build-id/%.2s/%s%s",
			 given	? given
			 : home ? home
				: "",
			 given ? "" : "/.debug", build_id, build_id + 2, part);
}

struct elf_file *debug_file_open(const struct file_access *access, const char *path,
				 const char *build_id)
{
	AUTO_ELF_FILE struct elf_file *file = elf_file_create(file_open(access, path, 0));

	return file && elf_file_has_build_id(file, build_id) ? TAKE(file) : NULL;
}

/* A hole's zeros need not be read. */
static uLong add_zeros(uLong checksum, uint64_t count)
{
	return crc32_combine(checksum ^ UINT32_MAX, 0, (z_off_t)count) ^ UINT32_MAX;
}

static bool has_checksum(int fd, const struct wanted *wanted)
{
	AUTO_FREE uint8_t *chunk = xmalloc(CHUNK_SIZE);
	struct file_info info;
	uLong checksum = 0;
	uint64_t at = 0;

	if (!file_inspect(fd, &info) || info.id.size > wanted->checksum_limit)
		return false;
	for (struct file_extent extent = { 0 }; file_next_stored(fd, info.id.size, &extent);) {
		checksum = add_zeros(checksum, extent.start - at);
		for (at = extent.start; at < extent.end;) {
			size_t size = MIN(CHUNK_SIZE, extent.end - at);

			if (!file_read_at(fd, chunk, size, at))
				return false;
			checksum = crc32_z(checksum, chunk, size);
			at += size;
		}
	}
	return add_zeros(checksum, info.id.size - at) == wanted->checksum;
}

static struct elf_file *open_wanted(const struct file_access *access, const char *path,
				    struct wanted *wanted)
{
	int fd = file_open(access, path, 0);
	bool is_silent = fd < 0 && errno == ETIMEDOUT,
	     is_there = fd >= 0 || errno == EBADFD || is_silent;
	AUTO_ELF_FILE struct elf_file *file = elf_file_create(fd);

	if (file && (wanted->build_id ? elf_file_has_build_id(file, wanted->build_id)
				      : has_checksum(file->fd, wanted)))
		return TAKE(file);
	if (is_there && !wanted->refusal)
		wanted->refusal = xasprintf("%s %s", path,
					    is_silent	       ? FILE_SILENT
					    : !file	       ? "is not a valid ELF file"
					    : wanted->build_id ? "has another build id"
							       : "has another checksum");
	return NULL;
}

/* A name, and in the last four bytes a checksum. */
static void read_link(const struct elf_file *file, struct wanted *wanted)
{
	struct elf_section section = elf_file_section_named(file, ".gnu_debuglink");

	if (section.header.sh_size > LINK_LIMIT)
		return;

	struct cursor link = elf_section_cursor(&section);
	const char *name = cursor_string(&link);

	link = cursor_at(link, cursor_left(&link) - sizeof(wanted->checksum));
	wanted->checksum = cursor_u32(&link);
	wanted->link = *name && !link.failed ? name : NULL;
}

static void list_places(const struct wanted *wanted, const char *path, string_vec *places)
{
	int length = (int)(text_base_name(path) - path);

	if (wanted->build_id)
		vec_push(places, debug_file_path(wanted->build_id));
	if (!wanted->link || *path != '/')
		return;
	if (strcmp(wanted->link, path + length) != 0)
		vec_push(places, xasprintf("%.*s%s", length, path, wanted->link));
	vec_push(places, xasprintf("%.*s.debug/%s", length, path, wanted->link));
	vec_push(places, xasprintf(DEBUG_DIRECTORY "%.*s%s", length, path, wanted->link));
}

struct elf_file *debug_file_search(const struct elf_file *file, const struct origin *origin,
				   const struct debug_search *search)
{
	struct wanted wanted = {
		.build_id = elf_file_build_id(file),
		.checksum_limit = search->hurried ? HURRIED_CHECKSUM_LIMIT : CHECKSUM_LIMIT,
	};
	struct elf_file *found = NULL;
	string_vec places = { 0 };

	read_link(file, &wanted);
	if (search->known_path)
		found = debug_file_open(&FILE_ACCESS_OWN, search->known_path, wanted.build_id);
	list_places(&wanted, origin->path, &places);
	vec_foreach(place, &places)
		for (struct file_access view = origin->access;
		     !found && !(found = open_wanted(&view, *place, &wanted)) &&
		     file_access_step_out(&view);)
			continue;
	if (search->refusal && !found && wanted.refusal)
		*search->refusal = text_clean(wanted.refusal);
	string_vec_deinit(&places);
	free(wanted.build_id);
	free(wanted.refusal);
	return found;
}

struct elf_file *debug_file_embedded(const struct elf_file *file)
{
	struct elf_section section = elf_file_section_named(file, ".gnu_debugdata");
	struct cursor packed = elf_section_cursor(&section);
	lzma_stream stream = LZMA_STREAM_INIT;

	if (!cursor_left(&packed) || lzma_stream_decoder(&stream, EMBEDDED_LIMIT, 0) != LZMA_OK)
		return NULL;

	AUTO_CLOSE int fd = file_from_memory("", 0);
	AUTO_FREE uint8_t *chunk = xmalloc(CHUNK_SIZE);
	lzma_ret result = LZMA_OK;

	stream.next_in = packed.at;
	stream.avail_in = cursor_left(&packed);
	while (result == LZMA_OK && stream.total_out < EMBEDDED_LIMIT) {
		stream.next_out = chunk;
		stream.avail_out = CHUNK_SIZE;
		result = lzma_code(&stream, LZMA_FINISH);

		size_t size = CHUNK_SIZE - stream.avail_out;

		if (write(fd, chunk, size) != (ssize_t)size)
			result = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END ? elf_file_create(TAKE_FD(fd)) : NULL;
}
