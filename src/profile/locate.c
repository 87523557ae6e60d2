#include "profile/locate.h"

void locator_init(struct locator *locator, struct profile *profile)
{
	struct objects *objects = &profile->tasks.objects;

	*locator = (struct locator){
		.profile = profile,
		.unknown =
			objects_nowhere(objects, "[unknown]",
					"is memory whose mapping was gone before it could be read"),
		.guest = objects_nowhere(objects, "[guest]",
					 "is a virtual machine's code; run symtop inside it"),
		.recheck = NEVER / 2,
	};
}

static struct task *find_task(const struct tasks *tasks, struct locate_cache *cache,
			      const struct sample *sample)
{
	struct task *task = cache->task;

	if (task && task->tid == sample->tid && task->process->pid == sample->pid &&
	    task->since <= sample->time)
		return task;

	const struct process *process = tasks_find_process(tasks, sample->pid, sample->time);

	task = process ? process_find_task(process, sample->tid, sample->time) : NULL;
	/* Only the latest of its ids holds for every later sample. */
	cache->task = task && !task->overtaken && !process->facts.exited ? task : NULL;
	return task;
}

static const struct mapping *find_mapping(const struct space *space, struct locate_cache *cache,
					  const struct sample *sample)
{
	const struct mapping *mapping = cache->mapping;

	if (mapping && cache->space == space && sample->ip >= mapping->start &&
	    sample->ip < mapping->end && sample->time >= mapping->from &&
	    sample->time < mapping->until)
		return mapping;
	cache->space = space;
	return cache->mapping = space_find(space, sample->ip, sample->time);
}

static bool locate_user(const struct locator *locator, struct locate_cache *cache,
			const struct sample *sample, bool final, struct table_key *key)
{
	const struct image *image = key->task->image;
	const struct mapping *mapping = find_mapping(image->space, cache, sample);

	if (!mapping) {
		key->object = image->nowhere ? image->nowhere : locator->unknown;
		return final || sample->time < image->next_reading;
	}
	key->object = mapping->object ? mapping->object : image->jit;
	if (mapping->object)
		key->offset += mapping->offset - mapping->start;
	return final || (key->object && key->object->prepared && !mapping->unproven);
}

bool locate_sample(const struct locator *locator, struct locate_cache *cache,
		   const struct sample *sample, bool final)
{
	struct profile *profile = locator->profile;
	struct task *task = find_task(&profile->tasks, cache, sample);
	struct table_key key = { locator->guest, sample->ip, task, sample->cpu, sample->event };

	if (!final &&
	    (!task || task_is_due(locator, task, sample) || task->image->doubt <= sample->time))
		return false;
	if (!task->watched)
		return true;
	if (sample->mode == PERF_RECORD_MISC_USER) {
		if (!locate_user(locator, cache, sample, final, &key))
			return false;
	} else if (sample->mode == PERF_RECORD_MISC_KERNEL) {
		const struct mapping *code =
			space_find(profile->tasks.kernel_code, sample->ip, sample->time);

		key.object = code ? code->object : profile->naming.kernel;
	}
	table_add(&profile->table, &key, sample->period);
	return true;
}
