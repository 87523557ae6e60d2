#include "profile/profile.h"

#include <unistd.h>

#define KERNEL_PATIENCE (5 * SECOND)
/* How much later than its timestamp a sample may still be found in a ring. */
#define SAMPLE_GRACE (500 * MILLISECOND)
#define EMPTYING_PERIOD (10 * SECOND)

struct cut {
	struct profile *profile;
	struct slice *const *by_slot;
	bool any;
	struct table_entry batch[ENTRIES_AHEAD];
	size_t batched;
};

void profile_init(struct profile *profile, const struct profile_config *config, int bell)
{
	*profile = (struct profile){ .history.policy = config->history };
	pthread_mutex_init(&profile->lock, NULL);
	tasks_init(&profile->tasks);
	table_init(&profile->table);
	stacks_init(&profile->stacks);
	naming_init(&profile->naming, &profile->tasks.objects, bell, &config->naming);
}

void profile_deinit(struct profile *profile)
{
	profile_uncut(profile, profile->unpublished.count);
	vec_deinit(&profile->unpublished);
	vec_deinit(&profile->events);
	history_deinit(&profile->history, &profile->tasks);
	naming_deinit(&profile->naming);
	stacks_deinit(&profile->stacks);
	table_deinit(&profile->table);
	tasks_deinit(&profile->tasks);
	pthread_mutex_destroy(&profile->lock);
}

void profile_lock(struct profile *profile)
{
	pthread_mutex_lock(&profile->lock);
}

bool profile_try_lock(struct profile *profile)
{
	return pthread_mutex_trylock(&profile->lock) == 0;
}

void profile_unlock(struct profile *profile)
{
	pthread_mutex_unlock(&profile->lock);
}

unsigned profile_event_index(const struct profile *profile, const struct event *event)
{
	unsigned index = 0;

	while (index < profile->events.count &&
	       strcmp(profile->events.items[index].event.name, event->name) != 0)
		index++;
	return index;
}

void profile_set_event(struct profile *profile, unsigned index, const struct profile_event *event)
{
	profile->events_version++;
	vec_splice(&profile->events, index, index < profile->events.count, event, 1);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a stack */
struct stack *profile_intern(struct profile *profile, const struct walked *walked, uint64_t now)
{
	if (!walked->caller)
		return stacks_root(&profile->stacks, walked->cut);

	struct stack *stack = stacks_find(&profile->stacks, walked->key);

	if (stack)
		return stack;
	hash_prefetch(&walked->frame.object->locations, walked->frame.offset);
	stack = profile_intern(profile, walked->caller, now);
	stack = stack_extend(stack, location_get(walked->frame.object, walked->frame.offset),
			     walked->key);
	naming_note_sampled(&profile->naming, stack->location, now);
	return stack;
}

static void add_entry(struct cut *cut, const struct table_entry *counted)
{
	struct slice *slice = cut->by_slot[counted->key.slot];
	const struct walked *walked = counted->key.walked;
	struct entry entry = {
		.location = location_get(counted->key.object, counted->key.offset),
		.task = task_hold(counted->key.task),
		.period = counted->period,
		.samples = counted->samples & ((UINT64_C(1) << 42) - 1),
		.cpu = counted->key.cpu & CPU_FOLDED,
	};

	if (walked && walked->is_data) {
		entry.data = location_get(walked->frame.object, walked->frame.offset);
		entry.source = walked->source;
		naming_note_sampled(&cut->profile->naming, entry.data, slice->end);
		walked = walked->caller;
	}
	/* An event with stacks may be read at the samples of one without. */
	if (walked)
		entry.stack = profile_intern(cut->profile, walked, slice->end);
	else if (!(slice->lacks & DETAIL_STACK))
		entry.stack = stacks_root(&cut->profile->stacks, true);
	slice_add(slice, &entry);
	entry.task->process->sampled_at = MAX(entry.task->process->sampled_at, slice->end);
	naming_note_sampled(&cut->profile->naming, entry.location, slice->end);
	cut->any |= entry.task->watched;
}

/* In batches, so that what they point at is on its way from memory before it is needed. */
static void add_batch(struct cut *cut)
{
	for (size_t i = 0; i < cut->batched; i++) {
		const struct table_key *key = &cut->batch[i].key;
		const struct walked *walked = key->walked;
		const struct location *location = hash_get(&key->object->locations, key->offset);

		prefetch_up_to(location, is_nameless);
		for (int depth = 0; walked && depth < 8; depth++, walked = walked->caller)
			hash_prefetch(&cut->profile->stacks.all, walked->key);
	}
	for (size_t i = 0; i < cut->batched; i++)
		add_entry(cut, &cut->batch[i]);
	cut->batched = 0;
}

static void take_entry(const struct table_entry *counted, void *context)
{
	struct cut *cut = context;

	hash_prefetch(&counted->key.object->locations, counted->key.offset);
	prefetch(counted->key.walked);
	prefetch_up_to(counted->key.task, references);
	cut->batch[cut->batched++] = *counted;
	if (cut->batched == ENTRIES_AHEAD)
		add_batch(cut);
}

bool profile_drain(struct profile *profile, struct slice *const *by_slot)
{
	struct cut cut = { .profile = profile, .by_slot = by_slot };

	table_drain(&profile->table, take_entry, &cut);
	add_batch(&cut);
	profile->cuts++;
	return cut.any;
}

void profile_finish(struct profile *profile, struct slice *const *slices, size_t count)
{
	uint64_t end = slices[count - 1]->end;

	for (size_t i = 0; i < count; i++) {
		vec_shrink(&slices[i]->entries);
		slice_seal(slices[i]);
		vec_push(&profile->unpublished, slices[i]);
	}
	profile->look_again = true;
	tasks_retire(&profile->tasks, end > SAMPLE_GRACE ? end - SAMPLE_GRACE : 0);
	if (!profile->tasks.recorded)
		objects_sweep(&profile->tasks.objects, end, naming_note_leaving, &profile->naming);
}

bool profile_cut(struct profile *profile, const slice_vec *slices)
{
	struct slice *by_event[EVENT_LIMIT];

	vec_foreach(slice, slices)
		by_event[(*slice)->event] = *slice;
	if (slices->count == 1)
		vec_reserve(&slices->items[0]->entries, table_count(&profile->table));

	bool any = profile_drain(profile, by_event);

	profile_finish(profile, slices->items, slices->count);
	return any;
}

void profile_uncut(struct profile *profile, size_t count)
{
	while (count--)
		slice_destroy(profile->unpublished.items[--profile->unpublished.count],
			      &profile->tasks);
}

void profile_await_kernel(struct profile *profile)
{
	const struct object *kernel = profile->naming.kernel;

	for (uint64_t end = clock_now() + KERNEL_PATIENCE;
	     !kernel->contents && clock_now() < end;) {
		profile_lock(profile);
		if (!kernel->naming.busy)
			naming_load_kernel(&profile->naming);
		naming_step(&profile->naming, false);
		profile_unlock(profile);
		usleep(1000);
	}
}

bool profile_publish(struct profile *profile)
{
	bool loaded = naming_step(&profile->naming, profile->look_again) > 0;

	profile->look_again = false;
	profile->stacks.renames = (uint32_t)profile->naming.renames;
	tasks_publish(&profile->tasks);
	vec_foreach(slice, &profile->unpublished)
		history_add(&profile->history, *slice);
	if (profile->unpublished.count) {
		uint64_t now = vec_last(&profile->unpublished)->end;

		history_tidy(&profile->history, &profile->tasks);
		if (now >= profile->next_emptying) {
			objects_empty_unused(&profile->tasks.objects, now);
			profile->next_emptying = now + EMPTYING_PERIOD;
		}
	}
	profile->unpublished.count = 0;
	return loaded;
}
