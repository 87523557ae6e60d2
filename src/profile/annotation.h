/*
 * One function's code, its source, and the samples on each of its instructions.
 *
 * For the reader. Reading the code may be slow and is done without the profile's lock; debug
 * information is slower still, and comes from a worker.
 */
#pragma once

#include "base/workers.h"
#include "code/lines.h"
#include "code/listing.h"
#include "code/source_file.h"
#include "profile/tally.h"

#define NO_LINE UINT32_MAX

/* A function that need not have been sampled. Its objects must be kept by some slice. */
struct subject {
	struct object *object;
	struct object *sampled; /* where its code is read from: `object`, or a twin of it */
	uint64_t key, start, size, offset;
	char *name; /* clean */
};

/* What a worker makes. */
struct debug_info {
	struct line_table table;
	VEC(struct source_file) sources; /* one for each of the table's files */
	char *problem;			 /* why there are no lines */
};

/* A source line that some instruction comes from, or that an inlined call is made on. */
struct annotated_line {
	struct source_position position;
	size_t first_instruction;
};

/* The function itself is the first of these. */
struct annotated_inline {
	const char *name;
	size_t first_instruction;
};

struct weight {
	uint64_t period, samples;
};

/* What falls on something itself, and with all that is inlined into it. */
struct cost {
	struct weight self, total;
};

struct hot_offset {
	uint64_t offset;
	struct weight weight;
};

/* One event's samples. */
struct heat {
	struct tally tally;
	bool precise;	      /* samples are on the instruction that caused them, not after it */
	struct weight all;    /* of the function */
	struct weight placed; /* of that, what is known by instruction */
	struct weight *instructions;
	struct weight *before; /* the sum of the instructions before each, and then of all */
	struct cost *lines, *inlines;
	VEC(struct hot_offset) offsets; /* rising */
};

struct annotation {
	struct profile *profile;
	struct subject subject;
	struct place place;
	slice_vec keeper; /* slices that keep the subject's objects */
	uint8_t *saved_code;
	VEC(uint32_t) sampled_offsets;

	struct listing listing;
	char *code_problem; /* why there are no instructions */

	struct debug_info *debug;	      /* NULL until it has been loaded */
	VEC(struct annotated_line) lines;     /* by file and number */
	VEC(struct annotated_inline) inlines; /* one for each name */
	uint32_t *line_of;		      /* for each instruction, or NO_LINE */
	uint32_t *site_of, *inline_of;	      /* for each inlined call */

	VEC(struct heat) heats; /* the query's own event first */
};

/* These need the profile's lock. */
void subject_from_function(struct subject *subject, struct function *function);
/* Takes over the subject. `query` gives the zoom and the window. */
struct annotation *annotation_create(struct profile *profile, struct subject *subject,
				     const slice_vec *keeper, const slice_vec *slices,
				     const struct query *query);
void annotation_destroy(struct annotation *annotation);
/* Counts again, for the query's event and all others that are being sampled. */
void annotation_update(struct annotation *annotation, const slice_vec *slices,
		       const struct query *query);
/* The name of what is at an address, with any distance into it; or NULL. */
char *annotation_name_address(const struct annotation *annotation, uint64_t address);
/* The function that an instruction calls or jumps to, outside this one. */
bool annotation_follow(const struct annotation *annotation, size_t index, struct subject *subject);

/* These must not have it. */
void annotation_read_code(struct annotation *annotation);

struct debug_job {
	struct job job;
	struct place place;
	VEC(uint64_t) addresses;
	string_vec directories;
	struct debug_info *result;
	void *owner; /* for `finish`, which the caller sets */
};

struct debug_job *debug_job_create(const struct annotation *annotation,
				   const string_vec *directories);
/* Takes the job's result. Update afterwards. */
void annotation_set_debug(struct annotation *annotation, struct debug_job *job);
void debug_info_destroy(struct debug_info *debug);
/* Whether the source was changed after the program was built. */
bool annotation_source_is_newer(const struct annotation *annotation,
				const struct source_file *file);
