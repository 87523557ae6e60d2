#include "profile/history.h"

/* A merged slice spans at most this fraction of its age. */
#define AGE_RATIO 4

void history_hold(slice_vec *held, struct slice *slice)
{
	slice->references++;
	vec_push(held, slice);
}

static void release(struct history *history, struct slice *slice)
{
	if (!--slice->references)
		vec_push(&history->garbage, slice);
}

void history_release(struct history *history, slice_vec *held)
{
	vec_foreach(slice, held)
		release(history, *slice);
	vec_deinit(held);
}

void history_snapshot(struct history *history, slice_vec *held)
{
	history_release(history, held);
	vec_foreach(slice, &history->slices)
		history_hold(held, *slice);
}

void history_forget(struct history *history, uint64_t until)
{
	size_t count = 0;

	for (; count < history->slices.count && history->slices.items[count]->end <= until; count++)
		release(history, history->slices.items[count]);
	vec_remove(&history->slices, 0, count);
}

static void collect_garbage(struct history *history, struct tasks *tasks)
{
	vec_foreach(slice, &history->garbage)
		slice_destroy(*slice, tasks);
	history->garbage.count = 0;
}

void history_deinit(struct history *history, struct tasks *tasks)
{
	history_release(history, &history->slices);
	collect_garbage(history, tasks);
	vec_deinit(&history->garbage);
}

void history_add(struct history *history, struct slice *slice)
{
	vec_push(&history->slices, slice);
}

static uint64_t age_of(const struct history *history, size_t index)
{
	return vec_last(&history->slices)->end - history->slices.items[index]->end;
}

/* How many slices are at least that old. */
static size_t count_older(const struct history *history, uint64_t age)
{
	uint64_t now = vec_last(&history->slices)->end;

	return vec_bisect(slice, &history->slices, now - (*slice)->end >= age);
}

/* Replaces the slices at `first` and `second`, which may be the same one, with their sum. */
static void merge(struct history *history, size_t first, size_t second, unsigned lacks,
		  struct tasks *tasks)
{
	struct slice *parts[] = { history->slices.items[first], history->slices.items[second] };
	size_t count = first == second ? 1 : 2;
	struct slice *sum = slice_merge(parts, count, lacks | history->policy.skips, tasks);

	history->slices.items[second] = sum;
	if (first != second)
		vec_remove(&history->slices, first, 1);
	for (size_t i = 0; i < count; i++)
		release(history, parts[i]);
	collect_garbage(history, tasks);
	slice_seal(sum);
}

/* Merges the oldest two that are at least `age` old and, unless `any`, short for their age. */
static bool merge_pair(struct history *history, uint64_t age, bool any, struct tasks *tasks)
{
	struct slice **slices = history->slices.items;
	size_t count = count_older(history, age);

	for (size_t first = 0; first < count; first++) {
		size_t second = first + 1;

		while (second < count && slices[second]->event != slices[first]->event)
			second++;
		if (second < count && (any || slices[second]->end - slices[first]->start <=
						      age_of(history, second) / AGE_RATIO)) {
			merge(history, first, second, 0, tasks);
			return true;
		}
	}
	return false;
}

/* Gives up the least valuable detail that any old slice still has, in the oldest such slice. */
static bool give_up_detail(struct history *history, struct tasks *tasks)
{
	size_t count = count_older(history, history->policy.live);

	for (unsigned detail = 1; detail < DETAIL_ALL; detail <<= 1) {
		for (size_t i = 0; i < count && !(history->policy.needs & detail); i++) {
			if (!(history->slices.items[i]->lacks & detail)) {
				merge(history, i, i, detail, tasks);
				return true;
			}
		}
	}
	return false;
}

static bool is_over_cap(const struct history *history)
{
	size_t bytes = 0;

	for (size_t i = count_older(history, history->policy.live); i-- > 0;)
		bytes += history->slices.items[i]->bytes;
	return bytes > history->policy.cap;
}

void history_tidy(struct history *history, struct tasks *tasks)
{
	const struct history_policy *policy = &history->policy;

	collect_garbage(history, tasks);
	if (!history->slices.count)
		return;
	while (merge_pair(history, MAX(policy->fine, policy->live), false, tasks))
		continue;
	while (is_over_cap(history) &&
	       (merge_pair(history, policy->live, false, tasks) || give_up_detail(history, tasks)))
		continue;
	/* With no detail left to give, time goes. */
	while (!policy->needs && is_over_cap(history) &&
	       merge_pair(history, policy->live, true, tasks))
		continue;
}
