/*
 * The names that a JIT compiler writes to /tmp/perf-PID.map, a line "START SIZE name" for each
 * function. A later line replaces every earlier one that it overlaps, unless it lies inside one.
 * One thread at a time.
 */
#pragma once

#include "code/origin.h"

struct jit_symbol {
	uint64_t start, end; /* the part of the function that no later one lies in */
	uint64_t function_start, function_size;
	char name[];
};

struct jit_map;

struct jit_map *jit_map_create(void);
void jit_map_destroy(struct jit_map *map);

/* Reads what the file has gained, or all of it if it was rewritten. Returns whether it had. */
bool jit_map_refresh(struct jit_map *map, const struct origin *origin);
/* The same from an open file, whoever's it is. */
bool jit_map_read(struct jit_map *map, int fd);

/* Why a file that is there is not used, to follow its name in a sentence; or NULL. */
const char *jit_map_problem(const struct jit_map *map);
bool jit_map_is_empty(const struct jit_map *map);
const struct jit_symbol *jit_map_find(const struct jit_map *map, uint64_t address);
