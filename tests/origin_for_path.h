#pragma once

#include "code/origin.h"

/* As if a process had just mapped the file at this path. */
static inline struct origin *origin_for_path(const char *path)
{
	struct origin *origin = origin_create(path);
	struct file_info info = { 0 };

	origin->file = file_find(-1, path, 0);
	file_inspect(origin->file, &info);
	origin->id = info.id;
	return origin;
}
