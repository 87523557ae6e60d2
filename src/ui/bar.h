/* Fractions drawn with block characters. */
#pragma once

#include "output/line.h"

/* A bar that fills that fraction of `width` columns, to an eighth of a column. */
void bar_put(struct line *line, enum role role, double fraction, int width);
/* One column of a sparkline. A fraction of 0 is blank, or with `floor` the lowest mark. */
void bar_put_level(struct line *line, enum role role, double fraction, bool floor);
