#pragma once

#include "output/line.h"

/* A bar that fills that fraction of `width` columns, to an eighth of a column. */
void bar_put(struct line *line, enum role role, double fraction, int width);
/* One column of a sparkline. With `floor`, nothing still has a mark. */
void bar_put_level(struct line *line, enum role role, double fraction, bool floor);
