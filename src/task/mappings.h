/*
 * Mappings that do not overlap, in the order of their addresses. A process may have a million, and
 * add them anywhere, so they lie in short runs. Any change may move them.
 */
#pragma once

#include "code/object.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset;       /* in the object, of `start` */
	uint64_t from, until;  /* until NEVER while it is current */
	struct object *object; /* NULL for anonymous memory */
	bool unproven;	       /* anonymous memory that may be a copy of the object's text */
};

typedef VEC(struct mapping) mapping_vec;

/* A zeroed one is empty. */
struct mappings {
	VEC(mapping_vec) runs; /* none is empty */
	size_t count;
};

/* From the lowest. `break` does not leave it. */
#define mappings_foreach(mapping, all)                                                             \
	vec_foreach(mapping##_run, &(all)->runs)                                                   \
		vec_foreach(mapping, mapping##_run)

void mappings_copy(struct mappings *copy, const struct mappings *all);
void mappings_deinit(struct mappings *all);

/* The one that holds the address, or else the next above it; or NULL. */
struct mapping *mappings_from(const struct mappings *all, uint64_t address);

void mappings_insert(struct mappings *all, const struct mapping *mapping);
/* Takes out the one that holds the address. */
void mappings_remove(struct mappings *all, uint64_t address);
