/* The order of a tally's rows. */
#include "profile/tally.h"

#define ROWS_AHEAD 8

int row_compare(const struct row *a, const struct row *b)
{
	if (a->period != b->period)
		return COMPARE(b->period, a->period);
	if (a->states[STATE_IDLE] != b->states[STATE_IDLE])
		return COMPARE(b->states[STATE_IDLE], a->states[STATE_IDLE]);
	return a->total_period != b->total_period ? COMPARE(b->total_period, a->total_period)
						  : COMPARE(a->key, b->key);
}

static int compare_rows(const void *left, const void *right)
{
	return row_compare(*(struct row *const *)left, *(struct row *const *)right);
}

void tally_sort(const struct tally *tally, row_vec *rows)
{
	rows->count = 0;
	vec_foreach(row, &tally->rows)
		vec_push(rows, row);
	vec_sort(rows, compare_rows);
}

void rows_sort_from(row_vec *rows, size_t first)
{
	if (first < rows->count)
		qsort(rows->items + first, rows->count - first, sizeof(struct row *), compare_rows);
}

/* The best so far are sorted whenever they have doubled, and the last that stays is the bar. */
void tally_sort_first(const struct tally *tally, row_vec *rows, size_t count)
{
	const struct row *bar = NULL;
	row_vec rest = { 0 };

	rows->count = 0;
	vec_reserve(&rest, tally->rows.count);
	vec_foreach(row, &tally->rows) {
		const struct row *ahead = row + MIN(ROWS_AHEAD, &vec_last(&tally->rows) - row);

		prefetch_up_to(ahead, key);
		prefetch(&ahead->states[STATE_IDLE]);
		if (bar && row_compare(row, bar) > 0) {
			rest.items[rest.count++] = row;
			continue;
		}
		vec_push(rows, row);
		if (rows->count < 2 * count)
			continue;
		rows_sort_from(rows, 0);
		vec_append(&rest, rows->items + count, count);
		rows->count = count;
		bar = vec_last(rows);
	}
	rows_sort_from(rows, 0);
	vec_append(rows, rest.items, rest.count);
	vec_deinit(&rest);
}

static int compare_children(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	return a->total_period != b->total_period ? COMPARE(b->total_period, a->total_period)
						  : row_compare(a, b);
}

void rows_sort_by_children(row_vec *rows)
{
	vec_sort(rows, compare_children);
}
