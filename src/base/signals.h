/* Signals as events for the main thread's poll loop, and a last word before a crash. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Catches the signals that ask for an end, and SIGCHLD; ignores SIGPIPE. Returns the bell. */
int signals_init(void);
/* Before an exec: undoes what it would not. */
void signals_restore(void);
void signals_catch(int signal);
/* Whether the signal has come since the last call. */
bool signals_take(int signal);
/* Whether an end has been asked for, at any time. */
bool signals_want_end(void);
/* The latest signal that asked for an end, or 0. */
int signals_end_signal(bool *repeated);
/* Stops the process as an uncaught SIGTSTP would, and returns when it is continued. */
void signals_suspend(void);

/* `last_word` runs in a signal handler, before the process dies of a fault or a repeated request.
 */
void signals_on_death(void (*last_word)(void));
void signals_say_last_word(void);

/*
 * Maps a file that may shrink: pages past its new end read as zeros instead of raising SIGBUS.
 * For -1 it maps zeros. Returns NULL on failure.
 */
void *signals_map_file(int fd, size_t size);
void signals_unmap_file(void *start, size_t size);
