/* A line of text whose parts have roles. A report prints the text; the screen also colours it. */
#pragma once

#include <wchar.h>

#include "base/alloc.h"

#define FLAME_SHADES 4

enum role {
	ROLE_PLAIN,
	ROLE_DIM,
	ROLE_STRONG,
	ROLE_ACCENT,
	ROLE_WARM,
	ROLE_HOT,
	ROLE_USER,
	ROLE_KERNEL,
	ROLE_JIT,
	ROLE_SOURCE,
	ROLE_ARROW,
	ROLE_WARNING,
	ROLE_HEADING,
	ROLE_SORTED,
	ROLE_MATCH,
	/* The boxes of a flame graph. The first three each have FLAME_SHADES roles. */
	ROLE_FLAME_USER,
	ROLE_FLAME_KERNEL = ROLE_FLAME_USER + FLAME_SHADES,
	ROLE_FLAME_JIT = ROLE_FLAME_KERNEL + FLAME_SHADES,
	ROLE_FLAME_OTHER = ROLE_FLAME_JIT + FLAME_SHADES,
	ROLE_FLAME_LESS,		       /* much, and somewhat */
	ROLE_FLAME_MORE = ROLE_FLAME_LESS + 2, /* somewhat, and much */
	ROLE_FLAME_MATCH = ROLE_FLAME_MORE + 2,
	ROLE_FLAME_CURSOR,
	ROLE_COUNT,
};

struct line_part {
	enum role role;
	size_t end;
};

/* A zeroed line is an empty one. All text must be clean. */
struct line {
	VEC(char) text;
	VEC(struct line_part) parts;
};

void line_deinit(struct line *line);
void line_clear(struct line *line);

#define AUTO_LINE __attribute__((cleanup(line_deinit)))

void line_put(struct line *line, enum role role, const char *text);
PRINTF_LIKE(3, 4) void line_add(struct line *line, enum role role, const char *format, ...);
/* Exactly `width` columns: padded, or cut with an ellipsis. A negative width aligns right. */
void line_put_cell(struct line *line, enum role role, const char *text, int width);
/* A share in percent, seven columns wide and coloured by its size. */
void line_put_share(struct line *line, double share);

void line_append(struct line *line, const struct line *other);
/* Pads the line to that many columns, or cuts it with an ellipsis. */
void line_fit(struct line *line, int width);
/* Gives ROLE_MATCH to the first place that has this text, in any letter case. */
void line_mark(struct line *line, const char *text);

const char *line_text(const struct line *line);
/* Ends the line. Arrows are spelled in ASCII. */
void line_print(const struct line *line, FILE *out);

/* The ASCII character to show where a terminal cannot show this one. */
char glyph_in_ascii(wchar_t glyph);
