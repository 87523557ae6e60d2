#include "base/file_system.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/thread.h"

#define PATIENCE (500 * MILLISECOND)
/* For how long an answer is good. One that came too late has to last until the next try. */
#define TRUST SECOND
#define TRUST_IN_LATE (10 * SECOND)
#define TRUST_IN_LOCAL (60 * SECOND) /* its number may go to another */

struct question {
	uint64_t asked, good_until;
	bool is_open;
	int fd;
	char *path;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t answered = PTHREAD_COND_INITIALIZER;
static struct hash questions; /* the latest, by device */

/* No cache holds the answer to statfs(). */
static void *ask(void *argument)
{
	struct question *question = argument;
	AUTO_FREE char *path = question->path;
	AUTO_CLOSE int fd = question->fd, found = path ? file_find(fd, path, 0) : -1;
	struct statfs system;
	bool is_local = fstatfs(path ? found : fd, &system) == 0 && !path &&
			(system.f_type == TMPFS_MAGIC || system.f_type == BTRFS_SUPER_MAGIC ||
			 system.f_type == OVERLAYFS_SUPER_MAGIC);
	uint64_t now = clock_now();

	pthread_mutex_lock(&lock);
	question->is_open = false;
	question->good_until = now + (is_local				 ? TRUST_IN_LOCAL
				      : now > question->asked + PATIENCE ? TRUST_IN_LATE
									 : TRUST);
	pthread_cond_broadcast(&answered);
	pthread_mutex_unlock(&lock);
	return NULL;
}

static void begin(struct question *question, int fd, const char *path)
{
	pthread_t thread;

	*question = (struct question){ .asked = clock_now(),
				       .fd = file_dup(fd),
				       .path = path ? xstrdup(path) : NULL };
	question->is_open = thread_start(&thread, "symtop-ask", ask, question) == 0;
	if (question->is_open) {
		pthread_detach(thread);
	} else {
		cleanup_close(&question->fd);
		free(question->path);
	}
}

bool file_system_answers(uint64_t device, int fd, const char *path)
{
	/* Those with a server have no block device. */
	if (major(device))
		return true;
	pthread_mutex_lock(&lock);

	struct question *question = hash_get(&questions, device);

	if (!question)
		hash_set(&questions, device, question = NEW(struct question));
	if (!question->is_open && clock_now() >= question->good_until)
		begin(question, fd, path);

	struct timespec deadline = clock_to_monotonic(question->asked + PATIENCE);

	while (question->is_open &&
	       pthread_cond_clockwait(&answered, &lock, CLOCK_MONOTONIC, &deadline) == 0)
		continue;

	bool answers = !question->is_open;

	pthread_mutex_unlock(&lock);
	if (!answers)
		errno = ETIMEDOUT;
	return answers;
}
