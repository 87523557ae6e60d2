/*
 * Reading files: the kernel's small ones, and those that any user may have put in our way.
 *
 * An untrusted path is first *found*, which gives an O_PATH descriptor and has no side effect on
 * a FIFO or device. Only a regular file is then *opened* through that descriptor.
 */
#pragma once

#include <sys/types.h>

#include "base/alloc.h"

/* What tells one file, and one version of its contents, from another. */
struct file_id {
	uint64_t device, inode, size;
	int64_t modified, changed;
};

struct file_info {
	struct file_id id;
	unsigned links;
	uid_t owner;
	gid_t group;
};

/* On whose behalf a path is looked up. */
struct file_access {
	int root;  /* the directory that paths cannot leave, or -1 for our own root */
	uid_t uid; /* when we are root, only what this user can read is opened */
	gid_t gid;
};

#define FILE_ACCESS_OWN ((struct file_access){ .root = -1 })

/* What is not in a container may be outside it. Moves there, and returns whether it was in one. */
static inline bool file_access_step_out(struct file_access *access)
{
	return TAKE_OR(access->root, -1) >= 0;
}

/* Reads the start of a kernel file as a string. Returns its length, or -1 with errno. */
PRINTF_LIKE(3, 4) ssize_t file_read(char *buffer, size_t size, const char *path_format, ...);
/* The number in a kernel file, or `otherwise`. */
long file_read_number(const char *path, long otherwise);
/* Reads all `size` bytes, or fails. */
bool file_read_at(int fd, void *buffer, size_t size, uint64_t offset);

struct file_extent {
	uint64_t start, end;
};

/* Steps to the next part of a file that is no hole. Start with a zeroed extent. */
bool file_next_stored(int fd, uint64_t size, struct file_extent *extent);

/* Writes all of them, or fails with errno. */
bool file_write(int fd, const void *bytes, size_t size);

/* These return a descriptor, or -1 with errno. `flags` may be O_NOFOLLOW. */
int file_find(int root, const char *path, int flags);
int file_open_found(int found);
int file_open(const struct file_access *access, const char *path, int flags);
/* A file that holds a copy of the bytes. */
int file_from_memory(const void *bytes, size_t size);
/* Like dup(), and -1 stays -1. */
int file_dup(int fd);
bool file_is_same(int fd, int other);

/* Whether one of these has ever lacked a descriptor, so that what seems missing may be there. */
bool file_ran_short(void);
#define FILE_SHORTAGE "too few file descriptors; raise the limit (ulimit -n)"
#define FILE_UNOPENED "could not be opened; raise the limit on file descriptors (ulimit -n)"

/* Fails, with errno, for anything but a regular file. */
bool file_inspect(int fd, struct file_info *info);
bool file_id_equal(const struct file_id *a, const struct file_id *b);
