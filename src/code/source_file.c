#include "code/source_file.h"

#include <errno.h>

#include "base/file_system.h"
#include "base/text.h"

#define TAB_WIDTH 4
#define LINE_LIMIT 1024

static bool read_lines(struct source_file *file, int fd)
{
	struct file_info info;

	if (!file_inspect(fd, &info))
		return false;
	if (info.id.size > SOURCE_LIMIT) {
		file->problem = "is larger than 64 MiB";
		return false;
	}

	size_t size = info.id.size;
	AUTO_FREE char *text = xcalloc(size + 1, 1);

	if (!file_read_at(fd, text, size, 0))
		return false;
	for (size_t at = text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0; at < size;) {
		const char *end = memchr(text + at, '\n', size - at);

		vec_push(&file->line_starts, (uint32_t)at);
		at = end ? (size_t)(end - text) + 1 : size;
	}
	/* No more of the last line is ever shown, and a sparse file is all one line. */
	if (file->line_starts.count)
		size = MIN(size, (size_t)vec_last(&file->line_starts) + LINE_LIMIT);
	text[size] = '\0';
	file->text = xreallocarray(TAKE(text), size + 1, 1);
	file->modified = info.id.modified;
	return true;
}

static bool try_path(struct source_file *file, const struct file_access *access, const char *path)
{
	AUTO_CLOSE int fd = file_open(access, path, 0);

	if (fd < 0 && errno == EACCES)
		file->problem =
			access->uid ? "may not be read by the program's owner" : "may not be read";
	else if (fd < 0 && errno == EBADFD)
		file->problem = "is not a regular file";
	else if (fd < 0 && errno == ETIMEDOUT)
		file->problem = FILE_SILENT;
	if (fd < 0 || !read_lines(file, fd))
		return false;
	file->problem = NULL;
	REPLACE(file->path, text_clean(path));
	return true;
}

/* Whoever named the directory vouches for what is in it, so only `..` needs keeping in. */
static bool try_within(struct source_file *file, const char *directory, const char *tail)
{
	AUTO_CLOSE int root = file_find(-1, directory, 0);

	if (root < 0 || !try_path(file, &(struct file_access){ .root = root }, tail))
		return false;

	AUTO_FREE char *full = xasprintf("%s/%s", directory, tail + strspn(tail, "/"));

	REPLACE(file->path, text_clean(full));
	return true;
}

static bool try_directory(struct source_file *file, const char *rule, const char *path)
{
	const char *equals = strchr(rule, '=');

	if (!equals) {
		for (const char *tail = path; tail; tail = strchr(tail + 1, '/'))
			if (try_within(file, rule, tail))
				return true;
		return false;
	}

	size_t length = (size_t)(equals - rule);

	while (length && rule[length - 1] == '/')
		length--;
	return strncmp(path, rule, length) == 0 && path[length] == '/' &&
	       try_within(file, equals + 1, path + length);
}

void source_file_init(struct source_file *file, const char *path, const struct file_access *access,
		      const string_vec *directories)
{
	*file = (struct source_file){ .path = text_clean(path), .problem = "is not here" };
	vec_foreach(rule, directories)
		if (try_directory(file, *rule, path))
			return;
	/* A container's program was often built outside it. */
	for (struct file_access view = *access;
	     *path && !try_path(file, &view, path) && file_access_step_out(&view);)
		continue;
}

void source_file_deinit(struct source_file *file)
{
	free(file->path);
	free(file->text);
	vec_deinit(&file->line_starts);
}

char *source_file_line(const struct source_file *file, uint32_t number)
{
	char line[LINE_LIMIT + TAB_WIDTH + 1];
	size_t length = 0;

	if (!number || number > file->line_starts.count)
		return NULL;
	for (const char *at = file->text + file->line_starts.items[number - 1];
	     *at && *at != '\n' && length < LINE_LIMIT; at++) {
		if (*at != '\t')
			line[length++] = *at;
		else
			do
				line[length++] = ' ';
			while (length % TAB_WIDTH);
	}
	while (length && strchr(" \r\f", line[length - 1]))
		length--;
	line[length] = '\0';
	return text_clean(line);
}
