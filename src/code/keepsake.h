/*
 * Copies of recorded programs in perf's cache, so that a recording still has names once they have
 * been rebuilt. That is the very case in which it serves as a baseline.
 */
#pragma once

#include "base/error.h"
#include "code/origin.h"

struct keepsake {
	int fd; /* found, not opened */
	char *build_id;
};

typedef VEC(struct keepsake) keepsake_vec;

/* Holds the file, unless it is one of the system's or is in the cache already. */
void keepsakes_add(keepsake_vec *keepsakes, const struct origin *origin, const char *build_id);
/* Tries them all, and gives the first failure. */
struct error *keepsakes_store(const keepsake_vec *keepsakes);
void keepsakes_deinit(keepsake_vec *keepsakes);
