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
		.architecture = architecture_of(HOST_MACHINE),
		.in_namespace = proc_in_namespace(),
	};
	regions_init(&locator->regions, objects);
}

void locate_cache_deinit(struct locate_cache *cache)
{
	walker_deinit(&cache->walker);
	vec_deinit(&cache->copies);
	hash_deinit(&cache->copied);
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

static void narrow(struct range *times, const struct mapping *mapping)
{
	times->start = MAX(times->start, mapping->from);
	times->end = MIN(times->end, mapping->until);
}

static bool locate_user(const struct locator *locator, const struct sample *sample, bool final,
			struct table_key *key, struct range *times)
{
	const struct image *image = key->task->image;
	const struct mapping *mapping = space_find(image->space, sample->ip, sample->time);

	if (!mapping) {
		key->object = image->nowhere ? image->nowhere : locator->unknown;
		times->end = 0;
		return final || sample->time < image->next_reading;
	}
	narrow(times, mapping);
	key->object = mapping->object ? mapping->object : image->jit;
	if (mapping->object)
		key->offset += mapping->offset - mapping->start;
	return final || (key->object && key->object->prepared && !mapping->unproven);
}

static void locate_kernel(const struct profile *profile, const struct sample *sample,
			  struct table_key *key, struct range *times)
{
	const struct space *space = profile->tasks.kernel_code;
	const struct mapping *code = space_find(space, sample->ip, sample->time);

	key->object = code ? code->object : profile->naming.kernel;
	if (code)
		narrow(times, code);
	else if (space->past.count || space_find_current(space, sample->ip))
		times->end = 0;
}

static void remember(struct table *table, struct locate_cache *cache, const struct sample *sample,
		     const struct table_key *key, struct range times)
{
	size_t index = locate_index(sample);
	struct recent_sample *recent = &cache->recent[index];

	table_expect(table, key);
	if (cache->used >> index & 1)
		table_add(table, &recent->entry);
	cache->used |= UINT64_C(1) << index;
	*recent = (struct recent_sample){
		.ip = sample->ip,
		.cgroup = sample->cgroup,
		.from = times.start,
		.span = times.end - MIN(times.end, times.start),
		.tid = sample->tid,
		.cpu = sample->cpu,
		.mode = sample->mode,
		.event = sample->event,
		.entry = { *key, 1, sample->period },
	};
}

/* NULL if the model thread must first find something out. */
static struct task *find_checked_task(const struct locator *locator, struct locate_cache *cache,
				      const struct sample *sample, bool final)
{
	struct task *task = find_task(&locator->profile->tasks, cache, sample);

	if (task && !final &&
	    (task_is_due(locator, task, sample) || task->image->doubt <= sample->time))
		return NULL;
	return task;
}

/* Returns false if the model thread must first find something out. */
static bool locate_walked(const struct locator *locator, struct walker *walker,
			  const struct sample *sample, struct table_key *key, bool final)
{
	bool has_data = sample->memory.present && locator->wants_data;
	struct walked_frame data = { 0 };

	if (has_data) {
		struct data_search search = locate_data(locator, key->task, sample);

		if (!final &&
		    (search.unread ||
		     (search.unmapped && sample->time >= key->task->image->next_data_reading)))
			return false;
		data = search.found;
	}
	if (sample->stack.chain &&
	    !(key->walked = walker_walk(walker, locator, key->task, sample, final)))
		return false;
	if (data.object)
		key->walked =
			walker_add_data(walker, key->walked, data, memory_source(&sample->memory));
	return true;
}

static void place_in_time(const struct locator *locator, uint64_t time, struct table_key *key,
			  struct range *times)
{
	uint64_t number = (time - locator->origin) / locator->step;
	uint64_t start = locator->origin + number * locator->step;

	key->slot += (uint32_t)number * locator->events;
	*times = (struct range){ MAX(times->start, start), MIN(times->end, start + locator->step) };
}

bool locate_copy(const struct locator *locator, struct locate_cache *cache,
		 const struct perf_event_header *record, const struct sample *sample, bool final)
{
	struct task *task = find_checked_task(locator, cache, sample, final);
	size_t id_at = cache->copies.count + sizeof(*record);

	if (!task || !task->watched)
		return task;
	record_copy_sample(&cache->copies, record, sample);
	/* The kernel has an id for each descriptor, and the file one for each event. */
	memcpy(cache->copies.items + id_at, &(uint64_t){ sample->event + 1u }, sizeof(uint64_t));
	cache->copy_count++;
	hash_set(&cache->copied, (uintptr_t)task, task);
	return true;
}

bool locate_sample(const struct locator *locator, struct locate_cache *cache,
		   const struct sample *sample, bool final)
{
	struct profile *profile = locator->profile;
	struct task *task = find_checked_task(locator, cache, sample, final);

	if (!task)
		return false;
	if (!task->watched &&
	    !(locator->counts_idle && !sample->pid && sample->mode == PERF_RECORD_MISC_KERNEL))
		return true;

	struct object *outside = sample->mode ? locator->guest : locator->unknown;
	struct table_key key = { outside, sample->ip, task, NULL, sample->cpu, sample->event };
	struct range times = { task->since,
			       MIN(task->checked_at + locator->recheck, task->image->doubt) };

	/* A later sample with this id may be another task's; -1 is every exiting thread's. */
	if (cache->task != task || task->tid < 0)
		times.end = 0;
	if (sample->mode == PERF_RECORD_MISC_KERNEL)
		locate_kernel(profile, sample, &key, &times);
	else if (sample->mode == PERF_RECORD_MISC_USER &&
		 !locate_user(locator, sample, final, &key, &times))
		return false;
	if (locator->step)
		place_in_time(locator, sample->time, &key, &times);
	if (sample->stack.chain || (sample->memory.present && locator->wants_data)) {
		if (!locate_walked(locator, &cache->walker, sample, &key, final))
			return false;
		times.end = 0;
	}
	remember(&profile->table, cache, sample, &key, times);
	return true;
}

void locate_flush(const struct locator *locator, struct locate_cache *cache)
{
	for (; cache->used; cache->used &= cache->used - 1) {
		struct recent_sample *recent = &cache->recent[__builtin_ctzll(cache->used)];

		table_add(&locator->profile->table, &recent->entry);
		recent->span = 0;
	}
	cache->task = NULL;
}
