/*
 * Debug files from the debuginfod servers in DEBUGINFOD_URLS. This is the only code that reaches
 * the network, and it runs only when the user asks.
 */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

/* Written by the thread that downloads and read by any. */
struct download_progress {
	atomic_long done, total; /* bytes; the total is 0 while it is not known */
};

/* NULL if a download could be tried. */
struct error *download_check(void);

/* Blocks. Gives the path of the file in the user's cache. */
struct error *download_debug_file(const char *build_id, struct download_progress *progress,
				  char **path);
