/*
 * Source lines and inlined calls, from DWARF. The file is mapped, not read, and only the units
 * that are asked about are parsed, so its size hardly matters. One thread at a time.
 */
#pragma once

#include "code/place.h"

#define NO_INLINE UINT32_MAX

struct source_position {
	uint32_t file; /* an index in `files` */
	uint32_t line; /* 0 if it is not known */
};

struct inlined_call {
	char *name; /* clean */
	uint32_t parent;
	struct source_position site;
};

/* Of some addresses. */
struct line_table {
	string_vec files; /* raw paths */
	struct hash file_index;
	VEC(struct inlined_call) calls;
	struct source_position *positions; /* one for each address */
	uint32_t *call_of;		   /* likewise: the innermost, or NO_INLINE */
};

struct lines;

struct error *lines_open(const struct place *place, struct lines **opened);
void lines_close(struct lines *lines);

/* With `inlines`, the addresses must rise. */
void lines_look_up(struct lines *lines, const uint64_t *addresses, size_t count, bool inlines,
		   struct line_table *table);
void line_table_deinit(struct line_table *table);
