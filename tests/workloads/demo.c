/*
 * A program that knows its own profile: demo MODE [SECONDS [ARGUMENT]].
 * It ends by itself, so a test that fails leaves nothing running.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#define UNIT UINT64_C(20000)
#define PAGES 256
#ifndef TRANSFORM_UNITS
#define TRANSFORM_UNITS 30
#endif

static double duration = 30;
static const char *argument;

WORKER static void parse(void)
{
	SPIN(60 * UNIT);
}

WORKER static void transform(void)
{
	SPIN(TRANSFORM_UNITS * UNIT);
}

WORKER static void emit(void)
{
	SPIN(10 * UNIT);
}

WORKER static void burn(void)
{
	SPIN(200 * UNIT);
}

WORKER static void in_child(void)
{
	SPIN(20 * UNIT);
}

WORKER static void in_thread(void)
{
	SPIN(20 * UNIT);
}

WORKER static void touch_pages(size_t page)
{
	volatile char *memory =
		mmap(NULL, PAGES * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; memory != MAP_FAILED && i < PAGES; i++)
		memory[i * page] = 1;
	munmap((void *)memory, PAGES * page);
}

static inline uint64_t scramble(uint64_t value)
{
	return value ^ value << 13;
}

WORKER static uint64_t divide(uint64_t divisor)
{
	uint64_t sum = 1;

	for (uint64_t i = 0; i < UNIT; i++) {
		sum = scramble(sum);
		sum = (sum | 1ull << 62) / divisor + i; /* the slow line */
	}
	return sum;
}

/* In an order that varies, so that its rounds cannot fall into step with the samples. */
static inline __attribute__((always_inline)) void do_round(void)
{
	static uint32_t state;
	uint32_t order = (state = state * 1664525 + 1013904223) >> 30;

	if (order & 1)
		emit();
	if (order & 2)
		transform();
	parse();
	if (!(order & 2))
		transform();
	if (!(order & 1))
		emit();
}

static void run_split(void)
{
	FOR_SECONDS(duration)
	do_round();
}

/* The same work however long it takes: about the duration, on a fast machine. */
static void run_batch(void)
{
	for (int round = 0; round < 400 * duration; round++)
		do_round();
}

static void run_burn(void)
{
	if (argument)
		prctl(PR_SET_NAME, argument);
	FOR_SECONDS(duration)
	burn();
}

static void run_faults(void)
{
	FOR_SECONDS(duration)
	{
		burn();
		touch_pages((size_t)getpagesize());
	}
}

/* Exactly 100 times PAGES faults in one function. */
static void run_counted_faults(void)
{
	for (int i = 0; i < 100; i++)
		touch_pages((size_t)getpagesize());
}

static void run_divide(void)
{
	volatile uint64_t divisor = 3, sink;

	FOR_SECONDS(duration)
	sink = divide(divisor);
	(void)sink;
}

#define LINKS (1u << 25)

WORKER static uint32_t chase(const uint32_t *links, uint32_t at)
{
	for (uint64_t i = 0; i < UNIT; i++)
		at = links[at];
	return at;
}

/* One function misses the cache at every step and runs few instructions; the other the reverse. */
static void run_chase(void)
{
	uint32_t *links = malloc(LINKS * sizeof(*links));
	volatile uint32_t at = 0;

	if (!links)
		return;
	/* A generator of full period makes one cycle through all of them. */
	for (uint32_t i = 0; i < LINKS; i++)
		links[i] = (i * 1664525 + 1013904223) % LINKS;
	FOR_SECONDS(duration)
	{
		at = chase(links, at);
		burn();
	}
	free(links);
}

/* Like a database server: the parent only waits, and children that come and go do the work. */
static void run_service(void)
{
	FOR_SECONDS(duration)
	{
		if (fork() == 0) {
			FOR_SECONDS(0.3)
			in_child();
			_exit(0);
		}
		wait(NULL);
	}
}

static void *spin_in_thread(void *unused)
{
	prctl(PR_SET_NAME, "helper");
	FOR_SECONDS(duration)
	in_thread();
	return unused;
}

static void run_threads(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, spin_in_thread, NULL);
	run_burn();
}

static void run_leaderless(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, spin_in_thread, NULL);
	pthread_exit(NULL);
}

static void *spin_briefly(void *unused)
{
	in_thread();
	return unused;
}

static void run_brief_threads(void)
{
	FOR_SECONDS(duration)
	{
		pthread_t thread;

		pthread_create(&thread, NULL, spin_briefly, NULL);
		pthread_join(thread, NULL);
	}
}

static void run_renames(void)
{
	FOR_SECONDS(duration)
	{
		prctl(PR_SET_NAME, "job");
		SPIN(UNIT);
	}
}

static void run_late(void)
{
	sleep(2);
	run_burn();
}

static void run_clock(void)
{
	FOR_SECONDS(duration)
	continue;
}

static void run_system_calls(void)
{
	FOR_SECONDS(duration)
	for (int i = 0; i < 1000; i++)
		getppid();
}

static void run_mutex(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	FOR_SECONDS(duration)
	{
		for (uint64_t i = 0; i < UNIT; i++) {
			pthread_mutex_lock(&mutex);
			pthread_mutex_unlock(&mutex);
		}
	}
}

static void run_many_mappings(void)
{
	for (int i = 0; i < 60000; i++)
		(void)mmap(NULL, 1, i % 2 ? PROT_EXEC : PROT_READ | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	puts("ready");
	fflush(stdout);
	run_burn();
}

static const struct {
	const char *name;
	void (*run)(void);
} modes[] = {
	{ "split", run_split },
	{ "burn", run_burn },
	{ "faults", run_faults },
	{ "counted-faults", run_counted_faults },
	{ "divide", run_divide },
	{ "chase", run_chase },
	{ "service", run_service },
	{ "threads", run_threads },
	{ "leaderless", run_leaderless },
	{ "brief-threads", run_brief_threads },
	{ "renames", run_renames },
	{ "late", run_late },
	{ "clock", run_clock },
	{ "system-calls", run_system_calls },
	{ "mutex", run_mutex },
	{ "batch", run_batch },
	{ "many-mappings", run_many_mappings },
};

int main(int count, char **arguments)
{
	if (count > 2)
		duration = strtod(arguments[2], NULL);
	argument = count > 3 ? arguments[3] : NULL;
	for (size_t i = 0; count > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(arguments[1], modes[i].name) == 0) {
			modes[i].run();
			return 0;
		}
	}
	fputs("usage: demo MODE [SECONDS [ARGUMENT]]\n", stderr);
	return 2;
}
