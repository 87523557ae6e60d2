/* The slow part of naming an object, as a job for a worker. Private to naming.c. */
#pragma once

#include "base/workers.h"
#include "code/download.h"
#include "code/lines.h"
#include "code/recorded_kernel.h"

struct saved_code {
	uint64_t function; /* its key */
	uint64_t offset, size;
	uint64_t heat; /* how many entries lead to it */
	uint8_t *bytes;
};

struct load {
	struct job job;
	enum load_kind {
		LOAD_FILE,
		LOAD_KERNEL,
		LOAD_JIT,
		LOAD_CODE,
		LOAD_LINES
	} kind;

	/* For the model thread alone. */
	struct naming *naming;
	struct object *object;
	size_t waiting; /* how many locations were waiting when it began */

	struct place place; /* for the kernel, its `debug_path` is vmlinux */
	char *download;	    /* a build id to ask debuginfod for first */
	struct download_progress progress;
	bool only_with_debug_file; /* a file is loaded again only if it has gained one */
	bool has_modules;	   /* the kernel is loaded again only if `modules` has changed */
	uint64_t modules;
	struct recorded_kernel *recorded;
	struct jit_map *map;
	VEC(struct saved_code) code;
	VEC(uint64_t) addresses; /* of the waiting locations, to find lines for */
	bool inlines;
	struct lines *lines;

	struct contents *contents;
	struct line_table table;
	struct error *error; /* of the download, or of the lines */
	bool changed;	     /* the JIT map */
};

/* Sets all of the job but `finish`. */
struct load *load_create(enum load_kind kind, struct object *object);
