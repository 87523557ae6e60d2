#include "code/origin.h"

#include <errno.h>
#include <sys/uio.h>

struct origin *origin_create(const char *path)
{
	struct origin *origin = NEW(struct origin);

	origin->path = xstrdup(path);
	origin->file = origin->mounts = -1;
	origin->access = FILE_ACCESS_OWN;
	return origin;
}

struct origin *origin_copy(const struct origin *origin)
{
	struct origin *copy = xcopy(origin, sizeof(*origin));

	copy->path = xstrdup(origin->path);
	copy->file = file_dup(origin->file);
	copy->mounts = file_dup(origin->mounts);
	copy->access.root = file_dup(origin->access.root);
	return copy;
}

void origin_let_go(struct origin *origin)
{
	cleanup_close(&origin->file);
	cleanup_close(&origin->access.root);
	cleanup_close(&origin->mounts);
	origin->file = origin->access.root = origin->mounts = -1;
	origin->pid = 0;
}

void origin_destroy(struct origin *origin)
{
	if (!origin)
		return;
	origin_let_go(origin);
	free(origin->path);
	free(origin);
}

bool origin_is_unchanged(const struct origin *origin, int fd)
{
	struct file_info info;

	return file_inspect(fd, &info) && file_id_equal(&info.id, &origin->id);
}

int origin_open(const struct origin *origin)
{
	AUTO_CLOSE int found = origin->file >= 0 ? file_dup(origin->file)
						 : file_find(origin->access.root, origin->path, 0);

	if (found >= 0 && !origin_is_unchanged(origin, found)) {
		errno = ESTALE;
		return -1;
	}
	return file_open_found(found);
}

bool origin_read_memory(const struct origin *origin, void *buffer, size_t size, uint64_t address)
{
	struct iovec here = { buffer, size }, there = { (void *)(uintptr_t)address, size };

	return origin->pid > 0 &&
	       process_vm_readv(origin->pid, &here, 1, &there, 1, 0) == (ssize_t)size;
}
