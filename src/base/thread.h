/* Threads that leave signals to the main one, and a bell that wakes a thread out of poll(). */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Returns 0 or an errno value. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/* A descriptor that is readable from bell_ring() until bell_clear(); -1 with errno on failure. */
int bell_create(void);
void bell_ring(int bell);
/* Returns whether it had rung. */
bool bell_clear(int bell);
