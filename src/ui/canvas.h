/*
 * The screen as lines of text with roles. Views draw here, under the profile's lock; the flush,
 * which may block, comes after. Only the cells that have changed are given to ncurses.
 */
#pragma once

#include "output/line.h"

struct canvas_row {
	struct line line;
	enum role fill; /* of the rest of the row */
	bool selected;
	uint64_t shown; /* a hash of what is on the terminal */
};

struct canvas {
	int height, width;
	struct canvas_row *rows;
	struct cell *cells; /* as on the terminal */
	bool unicode;
	unsigned attributes[ROLE_COUNT + 1];
	short pairs[ROLE_COUNT + 1];
};

/* After terminal_init(). */
void canvas_init(struct canvas *canvas);
void canvas_deinit(struct canvas *canvas);

/* Empties every row, and follows the terminal's size. */
void canvas_begin(struct canvas *canvas);
/* A row that is off the screen is drawn into and never shown. */
struct canvas_row *canvas_row(struct canvas *canvas, int y);
void canvas_flush(struct canvas *canvas);
