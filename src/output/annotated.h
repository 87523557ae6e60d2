/*
 * An annotation laid out as rows, for the screen and for text alike. Rows are cheap, and their text
 * is made only when one is shown or searched. Needs the profile's lock.
 */
#pragma once

#include "output/line.h"
#include "profile/annotation.h"

enum annotate_mode {
	ANNOTATE_MIXED, /* instructions among their source lines */
	ANNOTATE_SOURCE,
	ANNOTATE_INLINED,
	ANNOTATE_PLAIN, /* instructions alone */
	ANNOTATE_MODE_COUNT,
};

struct annotated_row {
	enum row_kind {
		ROW_INSTRUCTION,
		ROW_LOOP,	  /* `index` is the loop's */
		ROW_CHAIN,	  /* the inlined calls that lead to the next instruction */
		ROW_SOURCE_ABOVE, /* the line of the next instruction */
		ROW_FILE,
		ROW_LINE,	/* `index` is the annotated line's */
		ROW_QUIET_LINE, /* a line without code, `number` in the file at `index` */
		ROW_GAP,
		ROW_INLINE,
		ROW_OFFSET, /* where there is no code to show */
	} kind;
	uint32_t index, number;
	size_t instruction; /* that it belongs with, or NO_INSTRUCTION */
};

struct annotated {
	const struct annotation *annotation;
	enum annotate_mode mode; /* ANNOTATE_PLAIN if the one asked for needs lines that it lacks */
	enum syntax syntax;
	int width;     /* that long names are shortened for; 0 for none */
	size_t marked; /* an instruction whose jump is drawn whole, or NO_INSTRUCTION */
	VEC(struct annotated_row) rows;
};

const char *annotate_mode_name(enum annotate_mode mode);

/* To be done again after the annotation is updated, if annotated_moves() says so. */
void annotated_lay_out(struct annotated *annotated, enum annotate_mode mode);
bool annotated_moves(const struct annotated *annotated);
void annotated_deinit(struct annotated *annotated);

/* What falls on the row itself, for one of the annotation's events. */
struct weight annotated_weight(const struct annotated *annotated, size_t index,
			       const struct heat *heat);
/* As a percentage of the function. */
double heat_share(const struct heat *heat, struct weight weight);
struct weight heat_of_loop(const struct heat *heat, const struct loop *loop);
/* Whether the samples on the next instruction were probably caused by this one. */
bool annotation_is_suspect(const struct annotation *annotation, size_t index);

void annotated_format_titles(const struct annotated *annotated, struct line *line);
void annotated_format_row(const struct annotated *annotated, size_t index, struct line *line);
/* The instruction with its target named, but without a margin. */
void annotated_format_instruction(const struct annotated *annotated, size_t index,
				  struct line *line);
/* Appends what is missing or doubtful, in sentences. */
void annotated_notes(const struct annotated *annotated, enum annotate_mode wanted,
		     string_vec *notes);

/* How the one note ends that tells of no trouble. */
#define NOTE_OF_SKID " is not precise: cost usually belongs to the instruction before"
