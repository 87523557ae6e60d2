/*
 * The kernel of a recording. Its symbols come only from what is proven to be that kernel, and are
 * moved to where it was in that boot.
 */
#pragma once

#include "code/kernel.h"

struct recorded_kernel {
	char build_id[48], release[80]; /* empty where the recording does not say */
	enum {
		ORIGIN_UNKNOWN,
		ORIGIN_HERE, /* it has this machine's name and release */
		ORIGIN_ELSEWHERE,
	} origin;
	bool from_stext; /* `range` starts at _stext, and not at _text */
	struct range range;
	module_vec modules;
};

/* Takes in one of the recording's mappings of the kernel. The build id may be NULL. */
void recorded_kernel_add(struct recorded_kernel *kernel, const char *path, const char *build_id,
			 struct range range, uint64_t offset);
/* An address that all of its code is above, or 0. */
uint64_t recorded_kernel_floor(const struct recorded_kernel *kernel);
/* Whether it is the running one, in this boot or another. */
bool recorded_kernel_is_running(const struct recorded_kernel *kernel);

struct recorded_kernel *recorded_kernel_copy(const struct recorded_kernel *kernel);
void recorded_kernel_destroy(struct recorded_kernel *kernel);

/* `vmlinux` may be NULL. Never NULL: a failure is described in `problem`. */
struct contents *recorded_kernel_load(const struct recorded_kernel *kernel, const char *vmlinux);
