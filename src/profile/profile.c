#include "profile/profile.h"

/* How much later than its timestamp a sample may still be found in a ring. */
#define SAMPLE_GRACE SECOND
#define EMPTYING_PERIOD (10 * SECOND)

struct cut {
	struct profile *profile;
	struct slice *by_event[EVENT_LIMIT];
	bool any;
	const struct walked *previous;
	VEC(struct stack *) previous_stacks; /* its callers, from the root */
};

void profile_init(struct profile *profile, const struct profile_config *config, int bell)
{
	*profile = (struct profile){ .history.policy = config->history };
	pthread_mutex_init(&profile->lock, NULL);
	tasks_init(&profile->tasks);
	table_init(&profile->table);
	naming_init(&profile->naming, &profile->tasks.objects, bell, &config->naming);
}

void profile_deinit(struct profile *profile)
{
	profile_uncut(profile, profile->unpublished.count);
	vec_deinit(&profile->unpublished);
	vec_deinit(&profile->events);
	history_deinit(&profile->history, &profile->tasks);
	naming_deinit(&profile->naming);
	hash_deinit(&profile->stacks.all);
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

static bool is_same_frame(const struct walked *a, const struct walked *b, size_t depth)
{
	const struct walked_frame *x = &a->frames[a->count - 1 - depth],
				  *y = &b->frames[b->count - 1 - depth];

	return x->object == y->object && x->offset == y->offset;
}

/* A stack mostly begins as the one before did, and that much needs no look-up. */
static struct stack *intern(struct cut *cut, struct walked *walked, uint64_t now)
{
	const struct walked *previous = cut->previous;
	size_t depth = 0;

	if (!walked || walked->interned)
		return walked ? stack_hold(walked->interned) : NULL;
	while (previous && previous->cut == walked->cut &&
	       depth < MIN(previous->count, walked->count) &&
	       is_same_frame(previous, walked, depth))
		depth++;

	struct stack *stack = depth ? stack_hold(cut->previous_stacks.items[depth - 1])
				    : stacks_root(&cut->profile->stacks, walked->cut);

	for (cut->previous_stacks.count = depth; depth < walked->count; depth++) {
		const struct walked_frame *frame = &walked->frames[walked->count - 1 - depth];

		stack = stack_extend(stack, location_get(frame->object, frame->offset));
		naming_note_sampled(&cut->profile->naming, stack->location, now);
		vec_push(&cut->previous_stacks, stack);
	}
	cut->previous = walked;
	walked->interned = stack;
	return stack_hold(stack);
}

static void add_entry(const struct table_entry *counted, void *context)
{
	struct cut *cut = context;
	struct slice *slice = cut->by_event[counted->key.event];
	struct entry entry = {
		.location = location_get(counted->key.object, counted->key.offset),
		.stack = intern(cut, counted->key.stack, slice->end),
		.task = task_hold(counted->key.task),
		.period = counted->period,
		.samples = counted->samples & ((UINT64_C(1) << 48) - 1),
		.cpu = (uint16_t)counted->key.cpu,
	};

	vec_push(&slice->entries, entry);
	entry.task->process->sampled_at = slice->end;
	naming_note_sampled(&cut->profile->naming, entry.location, slice->end);
	cut->any |= entry.task->watched;
}

bool profile_cut(struct profile *profile, const slice_vec *slices)
{
	struct cut cut = { .profile = profile };
	uint64_t end = slices->items[0]->end;

	vec_foreach(slice, slices)
		cut.by_event[(*slice)->event] = *slice;
	table_drain(&profile->table, add_entry, &cut);
	vec_deinit(&cut.previous_stacks);
	vec_foreach(slice, slices) {
		slice_seal(*slice);
		vec_push(&profile->unpublished, *slice);
	}
	profile->look_again = true;
	tasks_retire(&profile->tasks, end > SAMPLE_GRACE ? end - SAMPLE_GRACE : 0);
	objects_sweep(&profile->tasks.objects, end, naming_note_leaving, &profile->naming);
	return cut.any;
}

void profile_uncut(struct profile *profile, size_t count)
{
	while (count--)
		slice_destroy(profile->unpublished.items[--profile->unpublished.count],
			      &profile->tasks);
}

bool profile_publish(struct profile *profile)
{
	bool loaded = naming_step(&profile->naming, profile->look_again) > 0;

	profile->look_again = false;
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
