#include "code/origin.h"

#include <elf.h>
#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/hash.h"

/* Linkers put the build id in the first page. */
#define HEAD_SIZE 4096

static struct file_head read_head(int found)
{
	static const char gnu_note[] = "\3\0\0\0GNU", go_note[] = "\4\0\0\0Go\0";
	uint64_t page[HEAD_SIZE / sizeof(uint64_t)] = { 0 };
	AUTO_CLOSE int fd = file_open_found(found);
	struct file_head head = { 0 };

	if (fd < 0 || pread(fd, page, sizeof(page), 0) < 0)
		return head;
	head.hash = hash_bytes(1, page, sizeof(page));
	head.is_elf = memcmp(page, ELFMAG, SELFMAG) == 0;
	head.has_build_id = memmem(page, sizeof(page), gnu_note, sizeof(gnu_note)) ||
			    memmem(page, sizeof(page), go_note, sizeof(go_note));
	return head;
}

struct origin *origin_create(const char *path, int found)
{
	struct origin *origin = NEW(struct origin);
	struct file_info info;

	if (found >= 0 && file_inspect(found, &info)) {
		origin->id = info.id;
		origin->head = read_head(found);
	}
	origin->path = xstrdup(path);
	origin->file = origin->mounts = -1;
	origin->access = FILE_ACCESS_OWN;
	return origin;
}

void origin_read_head(struct origin *origin)
{
	struct file_info info;

	if (origin->file >= 0 && file_inspect(origin->file, &info) &&
	    file_id_equal(&info.id, &origin->id))
		origin->head = read_head(origin->file);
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

	if (!file_inspect(fd, &info) || info.id.device != origin->id.device ||
	    info.id.inode != origin->id.inode || info.id.size != origin->id.size)
		return false;
	if (file_id_equal(&info.id, &origin->id))
		return true;
	/* A rename or a touch changes times and no bytes; `cp -p` can change bytes and one time
	 * only. */
	return read_head(fd).hash == origin->head.hash &&
	       (origin->head.has_build_id || info.id.modified == origin->id.modified);
}

int origin_open(const struct origin *origin)
{
	AUTO_CLOSE int found = origin->file >= 0 ? file_dup(origin->file)
						 : file_find(origin->access.root, origin->path, 0);

	if (found < 0)
		return -1;
	errno = 0;
	if (!origin_is_unchanged(origin, found)) {
		errno = errno == ETIMEDOUT ? ETIMEDOUT : ESTALE;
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
