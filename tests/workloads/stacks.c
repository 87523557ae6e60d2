/* A program whose call stacks are known: stacks MODE [SECONDS]. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

#define DEPTH 20
#define UNIT UINT64_C(20000)

/* After a call, so that the call is not made a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

static double duration = 30;
static size_t padding;
static void (*at_bottom)(void);

WORKER static void leaf(void)
{
	SPIN(50 * UNIT);
}

WORKER static int compare(const void *left, const void *right)
{
	leaf();
	STAY();
	return *(const int *)left - *(const int *)right;
}

WORKER static void sort(void)
{
	int numbers[] = { 2, 1 };

	qsort(numbers, 2, sizeof(*numbers), compare);
	STAY();
}

WORKER static void recurse(int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		at_bottom();
	STAY();
}

WORKER static void run_plain(void)
{
	FOR_SECONDS(duration)
	recurse(DEPTH);
	STAY();
}

WORKER static void handler(int signal)
{
	(void)signal;
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it interrupts only raise() */
	run_plain();
	STAY();
}

WORKER static void run_signal(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
	STAY();
}

WORKER static void *in_thread(void *unused)
{
	run_plain();
	STAY();
	return unused;
}

WORKER static void run_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
}

/* Its frame has a size known only at run time, and is aligned anew. */
WORKER static void padded(void)
{
	_Alignas(64) volatile char aligned[64];
	volatile char *room = alloca(padding + 1);

	room[0] = aligned[0] = 0;
	leaf();
	room[padding] = aligned[0];
}

static void run_aligned(void)
{
	at_bottom = padded;
	run_plain();
	STAY();
}

/* Its frame is larger than any copy. */
WORKER static void large(void)
{
	volatile char room[100000];

	room[0] = 0;
	leaf();
	room[1] = room[0];
}

static void run_deep(void)
{
	at_bottom = large;
	run_plain();
	STAY();
}

WORKER static void ask_time(void)
{
	struct timespec time;

	for (int i = 0; i < 1000; i++)
		clock_gettime(CLOCK_MONOTONIC, &time);
}

static void run_clock(void)
{
	at_bottom = ask_time;
	run_plain();
	STAY();
}

WORKER static void ask_parent(void)
{
	for (int i = 0; i < 1000; i++)
		getppid();
	STAY();
}

static void run_kernel(void)
{
	at_bottom = ask_parent;
	run_plain();
	STAY();
}

__attribute__((always_inline)) static inline void inner(void)
{
	leaf();
	STAY();
}

__attribute__((always_inline)) static inline void outer(void)
{
	inner();
	STAY();
}

WORKER static void often(void)
{
	for (int i = 0; i < 3; i++)
		outer();
}

WORKER static void seldom(void)
{
	leaf();
	STAY();
}

/* Three quarters of the leaf's time are under one caller, by way of two inlined calls. */
WORKER static void run_callers(void)
{
	FOR_SECONDS(duration)
	{
		often();
		seldom();
	}
}

static const struct {
	const char *name;
	void (*run)(void);
} modes[] = {
	{ "plain", run_plain },	    { "signal", run_signal },	{ "thread", run_thread },
	{ "aligned", run_aligned }, { "deep", run_deep },	{ "clock", run_clock },
	{ "kernel", run_kernel },   { "callers", run_callers },
};

int main(int count, char **arguments)
{
	at_bottom = sort;
	padding = (size_t)count * 100;
	if (count > 2)
		duration = strtod(arguments[2], NULL);
	for (size_t i = 0; count > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(arguments[1], modes[i].name) == 0) {
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
