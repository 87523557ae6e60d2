#include "ui/canvas.h"

#include <curses.h>
#include <langinfo.h>

#include "base/hash.h"
#include "base/text.h"

#define SELECTED ROLE_COUNT
#define DEFAULT (-1)

struct cell {
	wchar_t glyph; /* 0 in the second column of a wide character */
	wchar_t accent;
	unsigned role;
};

#define SHADE(role, colour, shade) [role] = { COLOR_BLACK, colour, A_NORMAL, A_UNDERLINE, shade }
#define SHADES(role, colour, a, b, c, d)                                                           \
	SHADE(role, colour, a), SHADE((role) + 1, colour, b), SHADE((role) + 2, colour, c),        \
		SHADE((role) + 3, colour, d)

/* The eight basic colours follow the user's theme, light or dark. */
static const struct {
	short foreground, background;
	attr_t with_colour, without;
	short shade; /* in place of the background, where there are 256 colours */
} looks[ROLE_COUNT + 1] = {
	[ROLE_PLAIN] = { DEFAULT, DEFAULT, A_NORMAL, A_NORMAL, 0 },
	[ROLE_DIM] = { DEFAULT, DEFAULT, A_DIM, A_DIM, 0 },
	[ROLE_STRONG] = { DEFAULT, DEFAULT, A_BOLD, A_BOLD, 0 },
	[ROLE_ACCENT] = { COLOR_CYAN, DEFAULT, A_NORMAL, A_BOLD, 0 },
	[ROLE_WARM] = { COLOR_GREEN, DEFAULT, A_NORMAL, A_NORMAL, 0 },
	[ROLE_HOT] = { COLOR_RED, DEFAULT, A_BOLD, A_BOLD, 0 },
	[ROLE_USER] = { COLOR_GREEN, DEFAULT, A_NORMAL, A_NORMAL, 0 },
	[ROLE_KERNEL] = { COLOR_RED, DEFAULT, A_NORMAL, A_DIM, 0 },
	[ROLE_JIT] = { COLOR_MAGENTA, DEFAULT, A_NORMAL, A_NORMAL, 0 },
	[ROLE_SOURCE] = { COLOR_GREEN, DEFAULT, A_NORMAL, A_BOLD, 0 },
	[ROLE_ARROW] = { DEFAULT, DEFAULT, A_DIM, A_NORMAL, 0 },
	[ROLE_WARNING] = { COLOR_YELLOW, DEFAULT, A_NORMAL, A_BOLD, 0 },
	[ROLE_HEADING] = { COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_UNDERLINE, 0 },
	[ROLE_SORTED] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE, 0 },
	[ROLE_MATCH] = { COLOR_BLACK, COLOR_YELLOW, A_NORMAL, A_UNDERLINE | A_BOLD, 0 },
	SHADES(ROLE_FLAME_USER, COLOR_YELLOW, 220, 214, 222, 179),
	SHADES(ROLE_FLAME_KERNEL, COLOR_RED, 209, 203, 210, 174),
	SHADES(ROLE_FLAME_JIT, COLOR_GREEN, 114, 150, 78, 149),
	[ROLE_FLAME_OTHER] = { COLOR_BLACK, COLOR_WHITE, A_NORMAL, A_UNDERLINE, 250 },
	SHADE(ROLE_FLAME_LESS, COLOR_BLUE, 75),
	SHADE(ROLE_FLAME_LESS + 1, COLOR_BLUE, 153),
	SHADE(ROLE_FLAME_MORE, COLOR_RED, 217),
	SHADE(ROLE_FLAME_MORE + 1, COLOR_RED, 203),
	[ROLE_FLAME_MATCH] = { COLOR_BLACK, COLOR_MAGENTA, A_NORMAL, A_UNDERLINE | A_BOLD, 213 },
	[ROLE_FLAME_CURSOR] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE, 0 },
	[SELECTED] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE, 0 },
};

void canvas_init(struct canvas *canvas)
{
	const char *no_colour = getenv("NO_COLOR");
	bool colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
		      use_default_colors() == OK;

	*canvas = (struct canvas){ .unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0 };
	for (int role = 0; role <= SELECTED; role++) {
		bool has_pair = colour && looks[role].foreground != DEFAULT &&
				init_pair((short)role, looks[role].foreground,
					  (short)(COLORS >= 256 && looks[role].shade
							  ? looks[role].shade
							  : looks[role].background)) == OK;

		canvas->attributes[role] = colour ? looks[role].with_colour : looks[role].without;
		canvas->pairs[role] = (short)(has_pair ? role : 0);
	}
}

void canvas_deinit(struct canvas *canvas)
{
	for (int y = 0; canvas->rows && y <= canvas->height; y++)
		line_deinit(&canvas->rows[y].line);
	REPLACE(canvas->rows, NULL);
	REPLACE(canvas->cells, NULL);
}

void canvas_begin(struct canvas *canvas)
{
	if (!canvas->rows || canvas->height != LINES || canvas->width != COLS) {
		canvas_deinit(canvas);
		canvas->height = LINES;
		canvas->width = COLS;
		canvas->rows = xcalloc((size_t)LINES + 1, sizeof(*canvas->rows));
		canvas->cells = xcalloc((size_t)LINES * (size_t)COLS, sizeof(*canvas->cells));
		for (int i = 0; i < LINES * COLS; i++)
			canvas->cells[i].glyph = L' ';
		erase();
	}
	for (int y = 0; y < canvas->height; y++) {
		line_clear(&canvas->rows[y].line);
		canvas->rows[y].fill = ROLE_PLAIN;
		canvas->rows[y].selected = false;
	}
}

struct canvas_row *canvas_row(struct canvas *canvas, int y)
{
	if (y >= 0 && y < canvas->height)
		return &canvas->rows[y];
	line_clear(&canvas->rows[canvas->height].line);
	return &canvas->rows[canvas->height];
}

static uint64_t hash_row(const struct canvas_row *row)
{
	uint64_t hash = hash_string(hash_mix(row->selected, (uint64_t)row->fill << 1),
				    line_text(&row->line));

	vec_foreach(part, &row->line.parts)
		hash = hash_mix(hash, part->end << 8 | part->role);
	return hash;
}

static void lay_out(const struct canvas *canvas, const struct canvas_row *row, struct cell *cells)
{
	const char *text = line_text(&row->line), *at = text;
	int x = 0;

	vec_foreach(part, &row->line.parts) {
		unsigned role = row->selected && part->role != ROLE_MATCH ? SELECTED : part->role;

		while (at < text + part->end && x <= canvas->width) {
			wchar_t glyph = text_next(&at);
			int width = text_char_width(glyph);

			if (!width && x && x <= canvas->width && canvas->unicode)
				cells[x - 1].accent = glyph;
			for (int i = 0; i < width; i++)
				cells[x++] = (struct cell){ !canvas->unicode ? glyph_in_ascii(glyph)
							    : i		     ? 0
									     : glyph,
							    0, role };
		}
	}
	if (x > canvas->width) {
		x = canvas->width - 1;
		x -= x && !cells[x].glyph;
		cells[x].glyph = canvas->unicode ? L'…' : glyph_in_ascii(L'…');
		cells[x++].accent = 0;
	}
	while (x < canvas->width)
		cells[x++] = (struct cell){ L' ', 0, row->selected ? SELECTED : row->fill };
}

static void put_cell(const struct canvas *canvas, int y, int x, const struct cell *cell)
{
	wchar_t text[] = { cell->glyph, cell->accent, 0 };
	cchar_t character;

	setcchar(&character, text, canvas->attributes[cell->role], canvas->pairs[cell->role], NULL);
	mvadd_wchnstr(y, x, &character, 1);
}

static void flush_row(struct canvas *canvas, int y, struct cell *cells)
{
	struct cell *shown = canvas->cells + (size_t)y * (size_t)canvas->width;

	lay_out(canvas, &canvas->rows[y], cells);
	for (int x = 0; x < canvas->width; x++) {
		struct cell *cell = &cells[x];

		/* Changing role is dear, and blanks without a background all look alike. */
		if (cell->glyph == L' ' && looks[cell->role].background == DEFAULT)
			cell->role = ROLE_PLAIN;
		if (cell->glyph && memcmp(cell, &shown[x], sizeof(*cell)) != 0)
			put_cell(canvas, y, x, cell);
		shown[x] = *cell;
	}
}

void canvas_flush(struct canvas *canvas)
{
	AUTO_FREE struct cell *cells = xcalloc((size_t)canvas->width + 2, sizeof(*cells));

	for (int y = 0; y < canvas->height; y++) {
		uint64_t hash = hash_row(&canvas->rows[y]);

		if (TAKE_OR(canvas->rows[y].shown, hash) != hash)
			flush_row(canvas, y, cells);
	}
	refresh();
}
