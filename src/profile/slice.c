#include "profile/slice.h"

/* With the allocator's overhead and a share of the hash tables. */
#define LOCATION_BYTES 80
#define STACK_BYTES (sizeof(struct stack) + 48)
#define FUNCTION_BYTES (sizeof(struct function) + 128)
#define OBJECT_BYTES (sizeof(struct object) + 1024)
#define TASK_BYTES (sizeof(struct task) + sizeof(struct process) + 96)

struct slice *slice_create(unsigned event, uint64_t start, uint64_t end)
{
	struct slice *slice = NEW(struct slice);

	*slice = (struct slice){ .references = 1, .event = event, .start = start, .end = end };
	return slice;
}

/* Breadth first, so that many are on their way from memory at once. */
static size_t count_frames(const struct slice *slice)
{
	static _Atomic uint16_t stamps;
	VEC(struct stack *) queue = { 0 };
	uint16_t stamp = ++stamps;
	size_t count = 0;

	vec_foreach(entry, &slice->entries)
		if (entry->stack)
			vec_push(&queue, entry->stack);
	for (size_t kept = 0; queue.count; queue.count = TAKE_OR(kept, 0)) {
		for (size_t i = 0; i < queue.count; i++) {
			struct stack *stack = queue.items[i];

			prefetch(&queue.items[MIN(i + ENTRIES_AHEAD, queue.count - 1)]->stamp);
			if (stack->caller && TAKE_OR(stack->stamp, stamp) != stamp)
				queue.items[kept++] = stack->caller;
		}
		count += kept;
	}
	vec_deinit(&queue);
	return count;
}

/* One entry's part. Once instructions have gone, what names a location is most of it. */
static size_t location_bytes(const struct location *location)
{
	size_t bytes = LOCATION_BYTES;

	if (location->offset == LOCATION_WHOLE && location->function)
		bytes += FUNCTION_BYTES +
			 (location->function->code ? location->function->size : 0) +
			 OBJECT_BYTES / location->object->references;
	return bytes / location->references;
}

void slice_seal(struct slice *slice)
{
	struct hash ended = { 0 };

	slice->bytes = sizeof(*slice) + count_frames(slice) * STACK_BYTES;
	vec_foreach(entry, &slice->entries) {
		const struct task *task = entry->task;

		if (slice->lacks & DETAIL_INSTRUCTION)
			slice_prefetch_function(slice, entry);
		else
			slice_prefetch(slice, entry);
		slice->bytes += sizeof(*entry) + location_bytes(entry->location);
		slice->bytes += entry->data ? location_bytes(entry->data) : 0;
		/* A task is charged once history alone keeps it. */
		if (task->process->facts.exited || task->overtaken || task->ended != NEVER)
			hash_add(&ended, (uintptr_t)task);
		else if (task->tid == FOLDED_ID)
			slice->bytes += TASK_BYTES / task->references;
	}
	slice->task_bytes = ended.count * TASK_BYTES;
	slice->bytes += slice->task_bytes;
	hash_deinit(&ended);
}

static void drop_entry(const struct entry *entry, struct tasks *tasks)
{
	location_drop(entry->location);
	if (entry->data)
		location_drop(entry->data);
	stack_drop(entry->stack);
	tasks_drop(tasks, entry->task);
}

void slice_loosen(struct slice *slice)
{
	size_t kept = 0;

	vec_foreach(entry, &slice->entries) {
		slice_prefetch(slice, entry);
		if (entry->data || entry->location->references == 1 ||
		    entry->task->references == 1 || (entry->stack && entry->stack->references == 1))
			slice->entries.items[kept++] = *entry;
		else
			drop_entry(entry, NULL);
	}
	slice->entries.count = kept;
}

void slice_destroy(struct slice *slice, struct tasks *tasks)
{
	vec_foreach(entry, &slice->entries) {
		slice_prefetch(slice, entry);
		drop_entry(entry, tasks);
	}
	vec_deinit(&slice->entries);
	free(slice);
}

size_t slices_count_shared(const slice_vec *a, const slice_vec *b)
{
	size_t count = 0;

	while (count < MIN(a->count, b->count) && a->items[count] == b->items[count])
		count++;
	return count;
}

const struct slice *slices_find_before(const slice_vec *slices, unsigned event, uint64_t time)
{
	for (size_t i = vec_bisect(slice, slices, (*slice)->end <= time); i-- > 0;)
		if (slices->items[i]->event == event)
			return slices->items[i];
	return NULL;
}

const struct slice *slices_find(const slice_vec *slices, unsigned event, uint64_t time)
{
	for (size_t i = vec_bisect(slice, slices, (*slice)->end < time); i < slices->count; i++)
		if (slices->items[i]->event == event)
			return slices->items[i];
	return slices_find_before(slices, event, time);
}

void totals_add(struct totals *sum, const struct totals *part)
{
	sum->duration += part->duration;
	sum->lost += part->lost;
	sum->throttles += part->throttles;
	sum->period += part->period;
	sum->busy += part->busy;
	sum->switches += part->switches;
	sum->skipped += part->skipped;
	count_add(&sum->turns, part->turns);
}

static struct location *hold_coarsely(struct location *location, unsigned lacks)
{
	if (lacks & DETAIL_INSTRUCTION && location->function)
		return location_whole(location->function);
	location->references++;
	return location;
}

static struct task *hold_task_coarsely(struct task *task, unsigned lacks, struct tasks *tasks)
{
	const struct process *process = task->process;
	struct cgroup *cgroup = lacks & DETAIL_CGROUP ? &tasks->cgroups.several : task->cgroup;

	if (process->pid == FOLDED_ID && task->cgroup == cgroup)
		return task_hold(task);
	/* The idle loop is known by its process. */
	if (process->pid == FOLDED_ID || lacks & DETAIL_PROCESS ||
	    (lacks & DETAIL_DEAD_PROCESS && process->shown.exited))
		return tasks_stand_in(tasks, task, process->pid != 0, cgroup);
	return lacks & DETAIL_THREAD ? tasks_stand_in(tasks, task, false, task->cgroup)
				     : task_hold(task);
}

/* The entry without those details, holding references of its own. */
static struct entry coarsen(struct entry entry, unsigned lacks, struct tasks *tasks)
{
	if (lacks & DETAIL_STACK)
		entry.stack = NULL;
	else if (entry.stack)
		entry.stack = lacks & DETAIL_INSTRUCTION ? stack_coarsen(entry.stack)
							 : stack_hold(entry.stack);
	if (lacks & DETAIL_CPU)
		entry.cpu = CPU_FOLDED;
	entry.task = hold_task_coarsely(entry.task, lacks, tasks);
	entry.location = hold_coarsely(entry.location, lacks);
	/* A lock is an address in a process. */
	if (entry_is_of_waits(&entry) && lacks & DETAIL_PROCESS)
		entry.data = NULL;
	if (entry.data)
		entry.data = hold_coarsely(entry.data, entry_is_of_waits(&entry) ? 0 : lacks);
	return entry;
}

/* JIT code gets a new location in every slice, so like ones are known by their function. */
static uint64_t key_of(const struct entry *entry, unsigned lacks)
{
	const struct location *location = entry->location;
	uint64_t key = hash_mix(hash_mix(0, (uintptr_t)entry->task), entry->cpu);

	if (entry->data || entry->source)
		key = hash_mix(key + entry->source, (uintptr_t)entry->data);
	if (entry->stack)
		key = hash_mix(key, lacks & DETAIL_INSTRUCTION ? entry->stack->key
							       : stack_lasting_key(entry->stack));
	if (location->offset == LOCATION_WHOLE || !location->function || !location->function->name)
		return hash_mix(key, (uintptr_t)location);
	return hash_mix(hash_mix(key, location->function->key), location->offset);
}

static void add_entry(struct slice *slice, struct hash *index, struct entry entry, uint64_t key,
		      struct tasks *tasks)
{
	size_t at = hash_get_index(index, key);

	if (at >= slice->entries.count) {
		hash_set_index(index, key, slice->entries.count);
		slice_add(slice, &entry);
		return;
	}
	slice->entries.items[at].samples += entry.samples;
	slice->entries.items[at].period += entry.period;
	slice->period += entry.period;
	drop_entry(&entry, tasks);
}

static void prefetch_whole(const struct function *function)
{
	if (function)
		prefetch_up_to(function->whole, references);
}

/* In batches, so that the index is on its way from memory before it is needed. */
static void add_entries(struct slice *sum, struct hash *index, const struct slice *part,
			struct tasks *tasks)
{
	struct entry entries[ENTRIES_AHEAD];
	uint64_t keys[ENTRIES_AHEAD];

	for (size_t first = 0, count; first < part->entries.count; first += count) {
		count = MIN(part->entries.count - first, ENTRIES_AHEAD);
		for (size_t i = 0; i < count; i++) {
			const struct entry *entry = &part->entries.items[first + i];

			if (slice_prefetch_function(part, entry) && sum->lacks & DETAIL_INSTRUCTION)
				prefetch_whole(entry[ENTRIES_AHEAD / 3].location->function);
			entries[i] = coarsen(*entry, sum->lacks, tasks);
		}
		for (size_t i = 0; i < count; i++)
			hash_prefetch(index, keys[i] = key_of(&entries[i], sum->lacks));
		for (size_t i = 0; i < count; i++) {
			size_t at = hash_get_index(index, keys[i]);

			if (at < sum->entries.count)
				prefetch(&sum->entries.items[at].period);
		}
		for (size_t i = 0; i < count; i++)
			add_entry(sum, index, entries[i], keys[i], tasks);
	}
}

struct slice *slice_merge(struct slice *const *slices, size_t count, unsigned lacks,
			  struct tasks *tasks)
{
	struct slice *sum =
		slice_create(slices[0]->event, slices[0]->start, slices[count - 1]->end);
	struct hash index = { 0 };

	for (size_t i = 0; i < count; i++)
		lacks |= slices[i]->lacks;
	hash_reserve(&index,
		     slices[0]->entries.count + slices[count - 1]->entries.count * (count > 1) / 2);
	sum->lacks = lacks;
	for (size_t i = 0; i < count; i++) {
		totals_add(&sum->totals, &slices[i]->totals);
		add_entries(sum, &index, slices[i], tasks);
	}
	hash_deinit(&index);
	vec_shrink(&sum->entries);
	return sum;
}
