#include "base/clock.h"

#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#include "base/file.h"

/* A time namespace shifts clock_gettime(), but not the timestamps in a perf ring. */
static int64_t namespace_offset;

static void read_namespace_offset(void)
{
	char text[256];
	int64_t seconds, nanoseconds;

	if (file_read(text, sizeof(text), "/proc/self/timens_offsets") > 0 &&
	    sscanf(text, "monotonic %" SCNd64 " %" SCNd64, &seconds, &nanoseconds) == 2)
		namespace_offset = seconds * (int64_t)SECOND + nanoseconds;
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * (int64_t)SECOND + now.tv_nsec;
}

uint64_t clock_now(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_namespace_offset);
	return (uint64_t)(read_clock(CLOCK_MONOTONIC) - namespace_offset);
}

int64_t clock_to_calendar(uint64_t time)
{
	uint64_t age = clock_now() - time;

	return (int64_t)((uint64_t)read_clock(CLOCK_REALTIME) - age);
}

int64_t clock_ticks_to_calendar(uint64_t ticks)
{
	return read_clock(CLOCK_REALTIME) - read_clock(CLOCK_BOOTTIME) +
	       (int64_t)(ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK)));
}

static struct timespec timespec_of(uint64_t time)
{
	return (struct timespec){ (time_t)(time / SECOND), (long)(time % SECOND) };
}

struct timespec clock_until(uint64_t deadline)
{
	uint64_t now = clock_now();

	return timespec_of(deadline > now ? MIN(deadline - now, 3600 * SECOND) : 0);
}

struct timespec clock_to_monotonic(uint64_t time)
{
	return timespec_of(time + (uint64_t)namespace_offset);
}

uint64_t clock_round_step(uint64_t least)
{
	uint64_t step = 10 * MILLISECOND;

	for (int turn = 0; step < least && step < NEVER / 5; turn++)
		step = turn % 3 == 1 ? step / 2 * 5 : step * 2;
	return step;
}
