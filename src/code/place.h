/*
 * Where an object's code and debug information can be had. A place is a copy that refers to
 * nothing shared, so it can be used without a lock, on any one thread.
 */
#pragma once

#include "base/error.h"
#include "code/object.h"

struct place {
	enum object_kind kind;
	unsigned machine;
	struct origin *origin; /* NULL for the kernel */
	char *build_id, *debug_path;
	struct range kernel_core;
	struct kernel_whereabouts kernel_is;
};

/* `kernel` is the kernel's object. Needs the profile's lock, unless on the model thread. */
void place_init(struct place *place, const struct object *object, const struct object *kernel);
void place_copy(struct place *copy, const struct place *place);
void place_deinit(struct place *place);

/* `offset` is in the object's terms: of a file, or else an address. */
struct error *place_read_code(const struct place *place, uint64_t offset, void *buffer,
			      size_t size);

/* The file with the DWARF, and what to take from an address to get that file's. */
struct error *place_open_debug(const struct place *place, struct elf_file **found, uint64_t *slide);
