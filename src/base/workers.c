#include "base/workers.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/file_system.h"
#include "base/thread.h"

#define FILE_SYSTEM_PATIENCE (3 * SECOND)

struct queue {
	struct job *first, *last;
	size_t count;
};

struct workers {
	pthread_mutex_t lock;
	pthread_cond_t wake;
	struct queue waiting, ended;
	unsigned threads, idle, most_threads;
	bool abandoned;
	int bell;
};

static void queue_push(struct queue *queue, struct job *job)
{
	job->next = NULL;
	*(queue->count++ ? &queue->last->next : &queue->first) = job;
	queue->last = job;
}

static struct job *queue_pop(struct queue *queue)
{
	struct job *job = queue->first;

	if (job) {
		queue->first = job->next;
		queue->count--;
	}
	return job;
}

/* Unlocks the pool, and frees it if its owner and all its threads have left. */
static void leave(struct workers *workers)
{
	bool last = workers->abandoned && !workers->threads;

	pthread_mutex_unlock(&workers->lock);
	if (!last)
		return;
	for (struct job *job;
	     (job = queue_pop(&workers->waiting)) || (job = queue_pop(&workers->ended));)
		job->destroy(job);
	cleanup_close(&workers->bell);
	pthread_cond_destroy(&workers->wake);
	pthread_mutex_destroy(&workers->lock);
	free(workers);
}

/* Called with the lock held. */
static bool run_one(struct workers *workers)
{
	struct job *job = queue_pop(&workers->waiting);

	if (!job)
		return false;
	pthread_mutex_unlock(&workers->lock);
	job->run(job);
	pthread_mutex_lock(&workers->lock);
	queue_push(&workers->ended, job);
	bell_ring(workers->bell);
	return true;
}

static void *work(void *argument)
{
	struct workers *workers = argument;

	file_system_set_patience(FILE_SYSTEM_PATIENCE);
	pthread_mutex_lock(&workers->lock);
	while (!workers->abandoned) {
		if (run_one(workers))
			continue;
		workers->idle++;
		pthread_cond_wait(&workers->wake, &workers->lock);
		workers->idle--;
	}
	workers->threads--;
	leave(workers);
	return NULL;
}

struct workers *workers_create(unsigned most_threads, int bell)
{
	struct workers *workers = NEW(struct workers);

	pthread_mutex_init(&workers->lock, NULL);
	pthread_cond_init(&workers->wake, NULL);
	workers->most_threads = most_threads;
	workers->bell = file_dup(bell);
	return workers;
}

void workers_destroy(struct workers *workers)
{
	if (!workers)
		return;
	pthread_mutex_lock(&workers->lock);
	workers->abandoned = true;
	pthread_cond_broadcast(&workers->wake);
	leave(workers);
}

void workers_submit(struct workers *workers, struct job *job)
{
	pthread_t thread;

	pthread_mutex_lock(&workers->lock);
	queue_push(&workers->waiting, job);
	if (workers->idle < workers->waiting.count && workers->threads < workers->most_threads &&
	    thread_start(&thread, "symtop-worker", work, workers) == 0) {
		pthread_detach(thread);
		workers->threads++;
	}
	/* At a limit on threads, slow is better than never. */
	if (!workers->threads)
		run_one(workers);
	pthread_cond_signal(&workers->wake);
	pthread_mutex_unlock(&workers->lock);
}

size_t workers_finish(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);

	struct queue ended = workers->ended;
	size_t count = ended.count;

	workers->ended = (struct queue){ 0 };
	pthread_mutex_unlock(&workers->lock);
	for (struct job *job; (job = queue_pop(&ended));) {
		job->finish(job);
		job->destroy(job);
	}
	return count;
}
