/* Time is nanoseconds on the kernel's monotonic clock, which is also the one that stamps samples.
 */
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

uint64_t clock_now(void);
/* The calendar time of a moment, to compare with a file's times. */
int64_t clock_to_calendar(uint64_t time);
/* The calendar time of a count of clock ticks since boot, as /proc gives a process's start. */
int64_t clock_ticks_to_calendar(uint64_t ticks);
/* What is left until `deadline`, but an hour at most, as ppoll() takes it. */
struct timespec clock_until(uint64_t deadline);
/* As CLOCK_MONOTONIC has it in our time namespace. */
struct timespec clock_to_monotonic(uint64_t time);

/* The shortest of 10, 20, 50, 100 ms and so on that is at least that long. */
uint64_t clock_round_step(uint64_t least);

static inline double clock_seconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / (double)SECOND;
}
