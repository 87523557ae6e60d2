/* A selection in a list that is longer than the screen. */
#pragma once

#include "ui/keys.h"

struct scroller {
	size_t count, selected, top;
	size_t height;
};

/* Returns whether the request was one that moves. `number` is the row of a click. */
bool scroller_handle(struct scroller *scroller, enum request request, size_t number);
/* Scrolls as little as keeps the selection in view. Returns how many rows are. */
size_t scroller_fit(struct scroller *scroller, int height);
/* Selects a row and, unless it is well in view, brings it to the middle. */
void scroller_jump(struct scroller *scroller, size_t row);
