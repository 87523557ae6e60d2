/*
 * Where an object's contents can be found: the mapped file itself, and the view of the file system
 * of a process that maps it. A job takes its own copy, since the original is let go when the last
 * such process has gone.
 */
#pragma once

#include "base/file.h"

struct origin {
	char *path;
	struct file_id id;
	struct file_head {
		uint64_t hash; /* of the first page; 0 if it could not be read */
		bool is_elf, has_build_id;
	} head;
	int file; /* found, not opened; -1 if the file is out of reach */
	struct file_access access;
	int mounts; /* with a root of its own: its mount namespace, without which that root is empty
		     */

	/* The process. */
	pid_t pid, inner_pid; /* in our pid namespace and in its own */
	pid_t forked_from;    /* its parent's inner pid, if it is a copy of that process; else 0 */
	uid_t uid;
	int64_t started, parent_started; /* calendar time; the second only with `forked_from` */
};

/* Notes what the file is now, unless `found` is -1. It does not keep the descriptor. */
struct origin *origin_create(const char *path, int found);
/* For a head that could not be read then. It does nothing if the file has changed. */
void origin_read_head(struct origin *origin);
struct origin *origin_copy(const struct origin *origin);
void origin_destroy(struct origin *origin);
/* Closes its descriptors. The file can then be opened only if it is still at its path. */
void origin_let_go(struct origin *origin);

/* Opens the file if it still has the contents that were mapped. Returns -1 with errno if not. */
int origin_open(const struct origin *origin);
bool origin_is_unchanged(const struct origin *origin, int fd);
/* Reads the memory of the process, if it is still the same process. */
bool origin_read_memory(const struct origin *origin, void *buffer, size_t size, uint64_t address);
