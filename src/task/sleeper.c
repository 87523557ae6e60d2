#include "task/sleeper.h"

#include <inttypes.h>
#include <sys/uio.h>

#include "base/file.h"

#define PIECE 4096
#define MOST_PIECES 17

bool sleeper_read_times(pid_t tid, struct scheduled_times *times)
{
	char text[128];

	return file_read(text, sizeof(text), "/proc/%d/schedstat", tid) > 0 &&
	       sscanf(text, "%" SCNu64 " %" SCNu64 " %" SCNu64, &times->ran, &times->delayed,
		      &times->turns) == 3;
}

/* Lines of "[<0>] name+0x1a/0x80", which only root may read; wchan has the first name alone. */
static void read_kernel_part(pid_t tid, struct sleeper *sleeper)
{
	struct sleeper_frame frame;
	char text[4096];

	file_read(text, sizeof(text), "/proc/%d/stack", tid);
	for (const char *at = text; (at = strstr(at, ">] ")); at++)
		if (sscanf(at, ">] %63[^+\n]+%" SCNx64, frame.name, &frame.offset) == 2)
			vec_push(&sleeper->kernel, frame);
	frame.offset = 0;
	if (!sleeper->kernel.count &&
	    file_read(frame.name, sizeof(frame.name), "/proc/%d/wchan", tid) > 1)
		vec_push(&sleeper->kernel, frame);
}

/* "NUMBER", six arguments unless that is -1, "SP PC"; or "running". */
static void read_user_part(pid_t tid, struct sleeper *sleeper)
{
	char text[256];

	file_read(text, sizeof(text), "/proc/%d/syscall", tid);
	if (sscanf(text, "-1 %" SCNx64 " %" SCNx64, &sleeper->sp, &sleeper->pc) != 2 &&
	    sscanf(text, "%ld %" SCNx64 " %*s %*s %*s %*s %*s %" SCNx64 " %" SCNx64, &sleeper->call,
		   &sleeper->argument, &sleeper->sp, &sleeper->pc) != 4)
		sleeper->sp = sleeper->pc = 0;
	if (!sleeper->pc)
		sleeper->call = -1;
}

bool sleeper_read(pid_t tid, struct sleeper *sleeper)
{
	sleeper->kernel.count = 0;
	sleeper->call = -1;
	read_kernel_part(tid, sleeper);
	read_user_part(tid, sleeper);
	return sleeper->kernel.count || sleeper->pc;
}

/* The kernel stops at the first piece that is not mapped whole, so each is within a page. */
void sleeper_copy_stack(pid_t tid, const struct sleeper *sleeper, size_t most, byte_vec *copy)
{
	struct iovec pieces[MOST_PIECES];
	size_t count = 0, size = 0;

	for (; count < MOST_PIECES && size < most; size += pieces[count++].iov_len)
		pieces[count] = (struct iovec){ (void *)(uintptr_t)(sleeper->sp + size),
						PIECE - (sleeper->sp + size) % PIECE };
	copy->count = 0;
	vec_reserve(copy, size);

	ssize_t copied =
		process_vm_readv(tid, &(struct iovec){ copy->items, size }, 1, pieces, count, 0);

	copy->count = (size_t)MAX(copied, 0);
}
