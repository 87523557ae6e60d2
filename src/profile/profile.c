#include "profile/profile.h"

#include "code/kernel.h"

/* How much later than its timestamp a sample may still be found in a ring. */
#define SAMPLE_GRACE (500 * MILLISECOND)
#define EMPTYING_PERIOD (10 * SECOND)

struct cut {
	struct profile *profile;
	struct slice *const *by_slot;
	bool any;
	VEC(uint64_t) keys;
	struct table_entry batch[ENTRIES_AHEAD];
	size_t batched;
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

/* Where code comes and goes, an address is the same place only within one slice. */
static uint64_t key_under(uint64_t caller, const struct walked_frame *frame,
			  const struct profile *profile, uint64_t now)
{
	const struct object *object = frame->object;
	bool is_fleeting =
		!profile->tasks.recorded && (object->kind == OBJECT_JIT ||
					     (object == profile->naming.kernel &&
					      !kernel_is_settled(object->contents, frame->offset)));

	return hash_mix(caller + object->serial * 0x9e3779b97f4a7c15 + (is_fleeting ? now : 0),
			frame->offset);
}

/* Most of a stack has been seen before, so only its inner frames are looked up. */
static struct stack *intern(struct cut *cut, struct walked *walked, uint64_t now)
{
	struct stacks *stacks = &cut->profile->stacks;

	if (!walked || !walked->has_stack || walked->interned)
		return walked ? stack_hold(walked->interned) : NULL;

	struct stack *root = stacks_root(stacks, walked->cut), *stack = NULL;
	uint64_t key = root->key;
	size_t known = 0;

	vec_reserve(&cut->keys, walked->count);
	for (size_t i = walked->count; i-- > 0;)
		cut->keys.items[i] = key = key_under(key, &walked->frames[i], cut->profile, now);
	while (known < walked->count && !(stack = stacks_find(stacks, cut->keys.items[known])))
		known++;
	if (stack)
		stack_drop(root);
	for (stack = stack ? stack : root; known-- > 0;) {
		const struct walked_frame *frame = &walked->frames[known];

		stack = stack_extend(stack, location_get(frame->object, frame->offset),
				     cut->keys.items[known]);
		naming_note_sampled(&cut->profile->naming, stack->location, now);
	}
	walked->interned = stack;
	return stack_hold(stack);
}

struct stack *profile_intern(struct profile *profile, struct walked *walked, uint64_t now)
{
	struct cut cut = { .profile = profile };
	struct stack *stack = intern(&cut, walked, now);

	vec_deinit(&cut.keys);
	return stack;
}

static void add_entry(struct cut *cut, const struct table_entry *counted)
{
	struct slice *slice = cut->by_slot[counted->key.slot];
	struct walked *walked = counted->key.walked;
	struct entry entry = {
		.location = location_get(counted->key.object, counted->key.offset),
		.stack = intern(cut, walked, slice->end),
		.task = task_hold(counted->key.task),
		.period = counted->period,
		.samples = counted->samples & ((UINT64_C(1) << 42) - 1),
		.cpu = counted->key.cpu & CPU_FOLDED,
	};

	if (walked && walked->data.object) {
		entry.data = location_get(walked->data.object, walked->data.offset);
		entry.source = walked->source;
		naming_note_sampled(&cut->profile->naming, entry.data, slice->end);
	}
	vec_push(&slice->entries, entry);
	entry.task->process->sampled_at = MAX(entry.task->process->sampled_at, slice->end);
	naming_note_sampled(&cut->profile->naming, entry.location, slice->end);
	cut->any |= entry.task->watched;
}

/* In batches, so that what they point at is on its way from memory before it is needed. */
static void add_batch(struct cut *cut)
{
	for (size_t i = 0; i < cut->batched; i++)
		__builtin_prefetch(
			hash_get(&cut->batch[i].key.object->locations, cut->batch[i].key.offset));
	for (size_t i = 0; i < cut->batched; i++)
		add_entry(cut, &cut->batch[i]);
	cut->batched = 0;
}

static void take_entry(const struct table_entry *counted, void *context)
{
	struct cut *cut = context;

	hash_prefetch(&counted->key.object->locations, counted->key.offset);
	__builtin_prefetch(counted->key.task);
	__builtin_prefetch(&counted->key.task->references);
	cut->batch[cut->batched++] = *counted;
	if (cut->batched == ENTRIES_AHEAD)
		add_batch(cut);
}

bool profile_drain(struct profile *profile, struct slice *const *by_slot)
{
	struct cut cut = { .profile = profile, .by_slot = by_slot };

	table_drain(&profile->table, take_entry, &cut);
	add_batch(&cut);
	vec_deinit(&cut.keys);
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
