/*
 * An object is something that code runs from; a location is a place in one that was sampled; a
 * function is what locations are named by. All three are counted references that only the model
 * thread takes and drops.
 *
 * A reader reaches them through slices, under the profile's lock. The model thread holds that
 * lock whenever it changes `contents`, `function` or anything else that a reader looks at.
 */
#pragma once

#include <stdatomic.h>

#include "base/hash.h"
#include "code/contents.h"

enum object_kind {
	OBJECT_FILE,	    /* offsets are file offsets */
	OBJECT_JIT,	    /* one process's anonymous code; offsets are addresses */
	OBJECT_KERNEL,	    /* the core, or a module; offsets are addresses */
	OBJECT_KERNEL_CODE, /* one BPF program or the like, whose `path` is its symbol */
	OBJECT_NOWHERE,	    /* addresses that nothing is known about, except why */
};

struct object {
	enum object_kind kind;
	bool in_kernel;
	uint64_t serial;   /* never used twice */
	char *name;	   /* clean, to show */
	char *path;	   /* as the kernel gave it */
	struct range code; /* the addresses of an OBJECT_KERNEL_CODE */
	uint64_t data_end; /* the offset after an ELF file's variables; 0 until it is asked for */
	unsigned references;

	uint64_t prepare_tried;	    /* for which process and in which second */
	bool prepared;		    /* it has been sampled, and `origin` is as good as it can be */
	struct origin *origin;	    /* other threads use object_copy_origin() */
	const char *_Atomic advice; /* for code without names: why, and the remedy */

	struct contents *contents; /* NULL until loaded */
	struct object *twin;	   /* an identical file, whose functions stand for this one's */
	struct hash locations;	   /* by offset */
	struct hash functions;	   /* by key */
	struct hash by_symbol;	   /* those of a file's present symbols, by their offset */
	struct hash texts;	   /* that object_keep_text() has kept, by their hashes */
	struct hash namesakes;	   /* the reader's: functions by their short name */

	struct {
		VEC(struct location *) waiting; /* for a name */
		struct jit_map *map;
		pid_t inner_pid; /* in the name of the map's file */
		struct lines *lines;
		bool has_map, lacks_lines;
		bool busy; /* a job is under way */
		bool queued, asked_server;
		bool retry; /* its file, or a debug file, may have come within reach */
		uint64_t next_search;
		char *outcome; /* of the latest search for debug information, if it failed */
	} naming;

	struct {
		struct cfi *cfi; /* NULL if there is none, or no stack has led through it */
		bool tried;
	} unwinding;

	struct {
		uint64_t retry_at, pause; /* 0 unless a read has found its file system silent */
	} silence;

	struct {
		unsigned count;	    /* mappings of it, in any process */
		uint64_t last_time; /* when it was last mapped or unmapped */
	} mapped;
};

#define NO_ROW_HINT UINT32_MAX

/* What counting needs lies together, from the key to the flags. */
struct function {
	struct object *object;
	char *name;   /* raw; NULL if it has none */
	uint64_t key; /* the same whenever this function is made again */
	unsigned references;
	uint32_t row_hint; /* the reader's */
	bool idle;
	bool starts_thread;	/* nothing of interest calls it */
	bool ends_stack;	/* it has switched stacks, and what seems to call it is long gone */
	bool in_program;	/* and not in a library */
	bool catch_all;		/* all of a process's JIT code that has no name */
	struct location *whole; /* stands for it once instructions have been given up */
	uint8_t *code;		/* kept when its file was let go */
	uint64_t start, size;	/* the size is 0 where only an address is known */
	uint64_t offset;	/* of its start */
	struct function *host;	/* for an inlined call: the function or the call that it is in */

	/* The reader's, made when it is first shown. */
	char *short_name, *long_name;
	enum {
		SHOW_SHORT,
		SHOW_PARAMETERS,
		SHOW_ADDRESS
	} shown;
	struct function *next_namesake;
};

#define LOCATION_WHOLE UINT64_MAX
/* Marks an offset in a file as one that was read or written, not run. */
#define LOCATION_DATA (UINT64_C(1) << 62)

struct location {
	struct object *object;
	uint64_t offset;	   /* or LOCATION_WHOLE */
	struct function *function; /* NULL while symbols load */
	struct function *inlined;  /* the innermost call there, where those are wanted; or NULL */
	const char *line;	   /* "file.c:12", where lines are wanted and known */
	unsigned references;
	bool is_nameless; /* its function is */
};

/* Each of these returns a reference. */
struct object *object_create(enum object_kind kind, const char *name, const char *path);
struct object *object_hold(struct object *object);
void object_drop(struct object *object);

/* Its twin, or else itself. */
static inline struct object *object_named_by(const struct object *object)
{
	return object->twin ? object->twin : (struct object *)object;
}

/* These two need no lock. The first takes over the origin; the second may return NULL. */
void object_set_origin(struct object *object, struct origin *origin);
struct origin *object_copy_origin(const struct object *object);

/* A new location is also put on its object's waiting list. */
struct location *location_get(struct object *object, uint64_t offset);
struct location *location_whole(struct function *function);
void location_drop(struct location *location);
/* Takes over the reference to the function. */
void location_name(struct location *location, struct function *function);
/* Has what the model thread could not read of it tried again, ever more rarely. */
void object_note_silence(struct object *object);
/* Takes over the text, and lends an equal one for the object's life. Needs the profile's lock. */
const char *object_keep_text(struct object *object, char *text);
/* Later samples at this offset get a new location, and so a fresh look-up. */
void location_retire(struct location *location);

uint64_t function_key(const struct object *object, const char *name, uint64_t start, uint64_t size);
struct function *function_get(struct object *object, const char *name, uint64_t start,
			      uint64_t size, uint64_t offset);
/* Takes over the reference to the host. The name is clean. */
struct function *function_get_inlined(struct function *host, const char *name);
/* The function that has its code. */
struct function *function_outermost(struct function *function);
void function_drop(struct function *function);

/*
 * For the reader. The short name has no parameters. The shown name has what it takes to tell the
 * function from the others of its object that have been asked for so far.
 */
const char *function_short_name(struct function *function);
const char *function_shown_name(struct function *function);
/* Clean text, which the caller frees. A function without a name has its object and address. */
char *frame_name(struct function *function);
/* Whether a user who types this name means this function. */
bool function_is_called(struct function *function, const char *name);
