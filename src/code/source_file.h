/* A source file that debug information names. Anyone may have chosen the path. */
#pragma once

#include "base/file.h"

#define SOURCE_LIMIT (64u << 20)

struct source_file {
	char *path;	     /* clean: where it was found, or else where it was built */
	const char *problem; /* why it has no lines, to follow the path in a sentence */
	int64_t modified;
	char *text;
	VEC(uint32_t) line_starts;
};

/*
 * Each of `directories` is OLD=NEW, which replaces the start of a path, or a directory, in which
 * ever shorter tails of the path are tried. They come before the path itself.
 */
void source_file_init(struct source_file *file, const char *path, const struct file_access *access,
		      const string_vec *directories);
void source_file_deinit(struct source_file *file);

/* Clean text with tabs expanded, or NULL if there is no such line. The first is 1. */
char *source_file_line(const struct source_file *file, uint32_t number);
