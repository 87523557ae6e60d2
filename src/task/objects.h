/*
 * Every object that is or was lately mapped: one for each version of each file, however many
 * processes map it. For the model thread only.
 *
 * A file is held from the moment that it is seen, since it may be deleted before it is sampled.
 * Holding pins disk space and blocks umount, so it is let go after a few seconds if it has not
 * been sampled, and otherwise when its last mapper has gone.
 */
#pragma once

#include "code/object.h"
#include "task/reach.h"

struct objects {
	VEC(struct known_object *) all;
	struct hash files; /* by device, inode and name */
	size_t held, most_held;
	uint64_t discovered; /* counts the files seen for the first time */
};

void objects_init(struct objects *objects);
void objects_deinit(struct objects *objects);

/* Each of these lends its result until the next objects_sweep(). */

/* The object that was mapped at `time`, or NULL if the memory is as good as anonymous. */
struct object *objects_identify(struct objects *objects, const struct mapper *mapper,
				const struct map_report *report, uint64_t time);
struct object *objects_add(struct objects *objects, enum object_kind kind, const char *name,
			   const char *path);
/* The one object with this name and advice, for addresses that cannot be named. It is permanent. */
struct object *objects_nowhere(struct objects *objects, const char *name, const char *advice);

/* The same for a kind of memory, with the path that the kernel gives it. */
struct object *objects_region(struct objects *objects, const char *name, const char *path);

/* Gets ready to load an object that has been sampled in this process, mapped in this range. */
void objects_prepare(struct objects *objects, struct object *object, const struct mapper *mapper,
		     struct range range);

/* Lets go of what is no longer needed. `leaving` is told of a sampled object just before. */
void objects_sweep(struct objects *objects, uint64_t now,
		   void (*leaving)(struct object *object, void *context), void *context);

/* Needs the profile's lock. Frees the symbols of files that only history still refers to. */
void objects_empty_unused(struct objects *objects, uint64_t now);

/* Another loaded file with the same name, size, build id and symbols, or NULL. */
struct object *objects_find_twin(const struct objects *objects, const struct object *object);
/* The index is below `all.count`. */
struct object *objects_at(const struct objects *objects, size_t index);
