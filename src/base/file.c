#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdatomic.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file_system.h"

#define NO_GROUP 65534
#ifdef SYS_setgroups32
#define SYS_SETGROUPS SYS_setgroups32
#else
#define SYS_SETGROUPS SYS_setgroups
#endif

static atomic_bool ran_short;

static int note_shortage(int fd)
{
	if (fd < 0 && (errno == EMFILE || errno == ENFILE))
		ran_short = true;
	return fd;
}

bool file_ran_short(void)
{
	return ran_short;
}

ssize_t file_read(char *buffer, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);

	AUTO_CLOSE int fd = note_shortage(open(path, O_RDONLY | O_CLOEXEC));
	ssize_t length = fd < 0 ? -1 : read(fd, buffer, size - 1);

	buffer[MAX(length, 0)] = '\0';
	return length;
}

long file_read_number(const char *path, long otherwise)
{
	char text[32];

	return file_read(text, sizeof(text), "%s", path) > 0 ? strtol(text, NULL, 0) : otherwise;
}

bool file_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));

		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

int file_find(int root, const char *path, int flags)
{
	struct open_how how = {
		.flags = (unsigned)(O_PATH | O_CLOEXEC | flags),
		.resolve = RESOLVE_NO_MAGICLINKS | (root >= 0 ? RESOLVE_IN_ROOT : 0),
	};

	return note_shortage(
		(int)syscall(SYS_openat2, root >= 0 ? root : AT_FDCWD, path, &how, sizeof(how)));
}

int file_open_found(int found)
{
	struct file_info info;
	char path[32];

	if (found < 0 || !file_inspect(found, &info) ||
	    !file_system_answers(info.id.device, found, NULL))
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", found);
	/* O_NONBLOCK: do not wait for the holder of a lease. */
	return note_shortage(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

static int find_and_open(int root, const char *path, int flags)
{
	AUTO_CLOSE int found = file_find(root, path, flags);

	return file_open_found(found);
}

int file_open(const struct file_access *access, const char *path, int flags)
{
	if (access->uid == 0 || geteuid() != 0)
		return find_and_open(access->root, path, flags);

	int count = MAX(getgroups(0, NULL), 0);
	AUTO_FREE gid_t *groups = xcalloc((size_t)count + 1, sizeof(*groups));

	count = getgroups(count, groups);
	/*
	 * These ids belong to the calling thread alone, and root's overrides go with them. The C
	 * library's setgroups() would change every thread's. A file that root has given to a user
	 * often keeps root's group, which says nothing of that user.
	 */
	bool left_groups = count > 0 && syscall(SYS_SETGROUPS, 0, NULL) == 0;

	setfsgid(access->gid ? access->gid : NO_GROUP);
	setfsuid(access->uid);

	int fd = find_and_open(access->root, path, flags);

	setfsuid(0);
	setfsgid(getegid());
	if (left_groups)
		syscall(SYS_SETGROUPS, count, groups);
	return fd;
}

bool file_next_stored(int fd, uint64_t size, struct file_extent *extent)
{
	if (extent->end >= size)
		return false;

	off_t start = lseek(fd, (off_t)extent->end, SEEK_DATA);

	if (start < 0 && errno == ENXIO)
		return false;

	/* Where the file system cannot tell, all is stored. */
	off_t end = start < (off_t)extent->end ? -1 : lseek(fd, start, SEEK_HOLE);

	*extent = end > start ? (struct file_extent){ (uint64_t)start, MIN((uint64_t)end, size) }
			      : (struct file_extent){ extent->end, size };
	return extent->start < size;
}

bool file_write(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)bytes + done, size - done);

		if (written < 0 && errno != EINTR)
			return false;
		done += (size_t)MAX(written, 0);
	}
	return true;
}

int file_from_memory(const void *bytes, size_t size)
{
	AUTO_CLOSE int fd = note_shortage(memfd_create("symtop", MFD_CLOEXEC));

	return fd >= 0 && file_write(fd, bytes, size) ? TAKE_FD(fd) : -1;
}

bool file_is_same(int fd, int other)
{
	struct stat a, b;

	return fstat(fd, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

int file_dup(int fd)
{
	return fd < 0 ? -1 : note_shortage(fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

static int64_t nanoseconds_of(struct statx_timestamp time)
{
	return (int64_t)((uint64_t)time.tv_sec * SECOND + time.tv_nsec);
}

bool file_inspect(int fd, struct file_info *info)
{
	struct statx status;

	/* Cached attributes will do; a network file system's server may be what is slow. */
	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &status) < 0)
		return false;
	if (!S_ISREG(status.stx_mode)) {
		errno = EBADFD;
		return false;
	}
	*info = (struct file_info){
		.id = { makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino,
			status.stx_size, nanoseconds_of(status.stx_mtime),
			nanoseconds_of(status.stx_ctime) },
		.links = status.stx_nlink,
		.owner = status.stx_uid,
		.group = status.stx_gid,
	};
	return true;
}

bool file_id_equal(const struct file_id *a, const struct file_id *b)
{
	return a->device == b->device && a->inode == b->inode && a->size == b->size &&
	       a->modified == b->modified && a->changed == b->changed;
}
