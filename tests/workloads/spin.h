/* Work whose place is known. Also compiled as C++, and without the project's flags. */
#pragma once

#include <stdint.h>
#include <time.h>

#define WORKER __attribute__((noinline, used))

/* Every use gets its own copy of the loop, and no two loops are alike enough to be folded. */
#define SPIN(rounds)                                                                               \
	do {                                                                                       \
		uint64_t state_ = __LINE__;                                                        \
		for (uint64_t left_ = (rounds); left_; left_--) {                                  \
			state_ = state_ * 6364136223846793005u + __LINE__;                         \
			__asm__ volatile("" : "+r"(state_));                                       \
		}                                                                                  \
	} while (0)

static inline double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Repeats the statement for that many seconds. */
#define FOR_SECONDS(seconds)                                                                       \
	for (double end_ = seconds_on(CLOCK_MONOTONIC) + (seconds);                                \
	     seconds_on(CLOCK_MONOTONIC) < end_;)
