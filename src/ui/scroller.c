#include "ui/scroller.h"

#define WHEEL_ROWS 3

static size_t step(size_t from, size_t distance, bool down, size_t last)
{
	return down ? MIN(from + distance, last) : from - MIN(distance, from);
}

static void scroll_by(struct scroller *scroller, size_t distance, bool down)
{
	size_t last = MAX(scroller->count, 1) - 1;

	scroller->selected = step(scroller->selected, distance, down, last);
	scroller->top = step(scroller->top, distance, down, last);
}

bool scroller_handle(struct scroller *scroller, enum request request, size_t number)
{
	size_t last = MAX(scroller->count, 1) - 1;

	if (request == REQUEST_UP || request == REQUEST_DOWN)
		scroller->selected = step(scroller->selected, 1, request == REQUEST_DOWN, last);
	else if (request == REQUEST_PAGE_UP || request == REQUEST_PAGE_DOWN)
		scroll_by(scroller, MAX(scroller->height, 2) - 1, request == REQUEST_PAGE_DOWN);
	else if (request == REQUEST_WHEEL_UP || request == REQUEST_WHEEL_DOWN)
		scroll_by(scroller, WHEEL_ROWS, request == REQUEST_WHEEL_DOWN);
	else if (request == REQUEST_HOME || request == REQUEST_END)
		scroller->selected = request == REQUEST_END ? last : 0;
	else if (request == REQUEST_CLICK_ROW)
		scroller->selected = MIN(number, last);
	else
		return false;
	return true;
}

size_t scroller_fit(struct scroller *scroller, int height)
{
	size_t rows = (size_t)MAX(height, 1);
	bool is_new = !scroller->height;

	scroller->height = rows;
	scroller->selected = MIN(scroller->selected, MAX(scroller->count, 1) - 1);
	if (is_new)
		scroller_jump(scroller, scroller->selected);
	scroller->top = MIN(scroller->top, scroller->count - MIN(scroller->count, rows));
	scroller->top = CLAMP(scroller->top, scroller->selected - MIN(scroller->selected, rows - 1),
			      scroller->selected);
	return height > 0 ? MIN(rows, scroller->count - scroller->top) : 0;
}

void scroller_jump(struct scroller *scroller, size_t row)
{
	size_t margin = scroller->height / 5;

	scroller->selected = row;
	if (row < scroller->top + margin || row + margin >= scroller->top + scroller->height)
		scroller->top = row - MIN(row, scroller->height / 2);
}
