#include "task/mappings.h"

#define LONGEST_RUN 128

void mappings_copy(struct mappings *copy, const struct mappings *all)
{
	*copy = (struct mappings){ .count = all->count };
	vec_foreach(run, &all->runs) {
		vec_push(&copy->runs, { 0 });
		vec_append(&vec_last(&copy->runs), run->items, run->count);
	}
}

void mappings_deinit(struct mappings *all)
{
	vec_foreach(run, &all->runs)
		vec_deinit(run);
	vec_deinit(&all->runs);
	all->count = 0;
}

/* The first that ends above the address, or else the last. There must be one. */
static mapping_vec *find_run(const struct mappings *all, uint64_t address)
{
	const mapping_vec *last = &vec_last(&all->runs);

	return &all->runs.items[vec_bisect(run, &all->runs,
					   run != last && vec_last(run).end <= address)];
}

static size_t find_in_run(const mapping_vec *run, uint64_t address)
{
	return vec_bisect(mapping, run, mapping->end <= address);
}

struct mapping *mappings_from(const struct mappings *all, uint64_t address)
{
	if (!all->count)
		return NULL;

	const mapping_vec *run = find_run(all, address);
	size_t at = find_in_run(run, address);

	return at < run->count ? &run->items[at] : NULL;
}

void mappings_insert(struct mappings *all, const struct mapping *mapping)
{
	if (!all->count++)
		vec_push(&all->runs, { 0 });

	mapping_vec *run = find_run(all, mapping->start), upper = { 0 };
	size_t at = find_in_run(run, mapping->start), next = (size_t)(run - all->runs.items) + 1;

	vec_splice(run, at, 0, mapping, 1);
	if (run->count < LONGEST_RUN)
		return;
	run->count /= 2;
	vec_append(&upper, run->items + run->count, run->count);
	vec_shrink(run);
	vec_splice(&all->runs, next, 0, &upper, 1);
}

void mappings_remove(struct mappings *all, uint64_t address)
{
	mapping_vec *run = find_run(all, address);
	size_t at = find_in_run(run, address), index = (size_t)(run - all->runs.items);

	all->count--;
	vec_remove(run, at, 1);
	if (run->count)
		return;
	vec_deinit(run);
	vec_remove(&all->runs, index, 1);
}
