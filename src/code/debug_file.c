#include "code/debug_file.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define CHECKSUM_LIMIT (UINT64_C(8) << 30)
#define EMBEDDED_LIMIT (256u << 20)
#define CHUNK_SIZE 65536

struct wanted {
	char *build_id;
	const char *link; /* a file name, which comes with a checksum */
	GElf_Word checksum;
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

static bool has_checksum(int fd, uint32_t expected)
{
	AUTO_FREE uint8_t *chunk = xmalloc(CHUNK_SIZE);
	struct file_info info;
	uLong checksum = 0;

	if (!file_inspect(fd, &info) || info.id.size > CHECKSUM_LIMIT)
		return false;
	for (uint64_t at = 0; at < info.id.size; at += CHUNK_SIZE) {
		size_t size = MIN(CHUNK_SIZE, info.id.size - at);

		if (!file_read_at(fd, chunk, size, at))
			return false;
		checksum = crc32_z(checksum, chunk, size);
	}
	return checksum == expected;
}

static struct elf_file *open_wanted(const struct file_access *access, const char *path,
				    const struct wanted *wanted)
{
	if (wanted->build_id)
		return debug_file_open(access, path, wanted->build_id);

	AUTO_ELF_FILE struct elf_file *file = elf_file_create(file_open(access, path, 0));

	return file && has_checksum(file->fd, wanted->checksum) ? TAKE(file) : NULL;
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

struct elf_file *debug_file_find(const struct elf_file *file, const struct origin *origin,
				 const char *known_path)
{
	struct wanted wanted = { .build_id = elf_file_build_id(file) };
	struct file_access outside = origin->access;
	struct elf_file *found = NULL;
	string_vec places = { 0 };

	outside.root = -1;
	if (elf_file_section_named(file, ".gnu_debuglink").header.sh_size < 4096)
		wanted.link = dwelf_elf_gnu_debuglink(file->elf, &wanted.checksum);
	if (known_path)
		found = debug_file_open(&FILE_ACCESS_OWN, known_path, wanted.build_id);
	list_places(&wanted, origin->path, &places);
	vec_foreach(place, &places) {
		if (!found)
			found = open_wanted(&origin->access, *place, &wanted);
		if (!found && origin->access.root >= 0)
			found = open_wanted(&outside, *place, &wanted);
	}
	string_vec_deinit(&places);
	free(wanted.build_id);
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
