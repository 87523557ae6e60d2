#include "profile/profile.h"

/* How much later than its timestamp a sample may still be found in a ring. */
#define SAMPLE_GRACE SECOND
#define EMPTYING_PERIOD (10 * SECOND)

struct cut {
	struct profile *profile;
	struct slice *by_event[EVENT_LIMIT];
	bool any;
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

static void add_entry(const struct table_entry *counted, void *context)
{
	struct cut *cut = context;
	struct slice *slice = cut->by_event[counted->key.event];
	struct entry entry = {
		.location = location_get(counted->key.object, counted->key.offset),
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
