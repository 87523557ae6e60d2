#include "base/thread.h"

#include <signal.h>
#include <sys/eventfd.h>

/* Enough for libdw's recursion, and modest under a limit on address space. */
#define STACK_SIZE (2u << 20)

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };
	pthread_attr_t attributes;
	sigset_t blocked, previous;

	sigfillset(&blocked);
	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	pthread_sigmask(SIG_BLOCK, &blocked, &previous);

	int failure = pthread_create(thread, &attributes, run, argument);

	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	pthread_attr_destroy(&attributes);
	if (!failure)
		pthread_setname_np(*thread, name);
	return failure;
}

int bell_create(void)
{
	return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void bell_ring(int bell)
{
	eventfd_write(bell, 1);
}

bool bell_clear(int bell)
{
	eventfd_t count;

	return eventfd_read(bell, &count) == 0;
}
