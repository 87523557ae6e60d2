#pragma once

#include "code/origin.h"

/* As if a process had just mapped the file at this path. */
static inline struct origin *origin_for_path(const char *path)
{
	int found = file_find(-1, path, 0);
	struct origin *origin = origin_create(path, found);

	origin->file = found;
	return origin;
}

/* The same for a file that has these bytes, whatever is at the path. */
static inline struct origin *origin_for_bytes(const char *path, const void *bytes, size_t size)
{
	int fd = file_from_memory(bytes, size);
	struct origin *origin = origin_create(path, fd);

	origin->file = fd;
	return origin;
}
