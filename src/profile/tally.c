#include "profile/tally.h"

#include "base/text.h"

/* Beyond this they are mostly of processes that have gone, and are forgotten. */
#define MOST_VERDICTS 200000

static unsigned with_implied(unsigned fields)
{
	if (fields & FIELD(OFFSET))
		fields |= FIELD(SYMBOL);
	if (fields & (FIELD(SYMBOL) | FIELD(LINE)))
		fields |= FIELD(OBJECT);
	return fields & FIELD(THREAD) ? fields | FIELD(PROCESS) : fields;
}

unsigned fields_details(unsigned fields)
{
	fields = with_implied(fields);
	return (fields & FIELD(CPU) ? DETAIL_CPU : 0u) |
	       (fields & FIELD(THREAD) ? DETAIL_THREAD : 0u) |
	       (fields & FIELD(PROCESS) ? DETAIL_DEAD_PROCESS : 0u) |
	       (fields & (FIELD(OFFSET) | FIELD(LINE)) ? DETAIL_INSTRUCTION : 0u);
}

#define for_each_field(field, fields)                                                              \
	for (unsigned left_ = (fields), field;                                                     \
	     left_ && (field = (unsigned)__builtin_ctz(left_), true); left_ &= left_ - 1)

void identity_merge(struct identity *identity, const struct identity *other, unsigned fields)
{
	fields = with_implied(fields) & other->fields;
	identity->fields |= fields;
	for_each_field(field, fields)
		identity->values[field] = other->values[field];
}

static struct object *object_of(const struct entry *entry)
{
	const struct location *location = entry->location;

	return location->function ? location->function->object : location->object;
}

static uint64_t value_of(const struct entry *entry, unsigned field)
{
	const struct location *location = entry->location;
	const struct task *task = entry->task;
	uint64_t words[2];

	switch (field) {
	case FIELD_COMM:
		memcpy(words, task->name, sizeof(words));
		return hash_mix(hash_mix(0, words[0]), words[1]);
	case FIELD_PROCESS:
		return task->process->serial;
	case FIELD_THREAD:
		return (uint64_t)task->tid;
	case FIELD_CPU:
		return entry->cpu;
	case FIELD_CGROUP:
		return task->cgroup ? task->cgroup->id : 0;
	case FIELD_OBJECT:
		return object_of(entry)->serial;
	case FIELD_LINE:
		return location->line ? hash_mix(0, (uintptr_t)location->line)
				      : value_of(entry, FIELD_SYMBOL);
	case FIELD_SYMBOL:
		return location->function ? location->function->key : 0;
	default:
		return hash_mix(location->object->serial, hash_mix(0, location->offset));
	}
}

/* An interrupt that comes on an idle CPU is work, although the idle task is charged with it. */
static bool is_idle(const struct entry *entry)
{
	const struct function *function = entry->location->function;

	return entry->task->process->pid == 0 && entry->location->object->in_kernel &&
	       (!function || function->idle);
}

static bool is_in_zoom(const struct query *query, const struct entry *entry)
{
	if (entry->location->object->in_kernel ? query->hide_kernel : query->hide_user)
		return false;
	for_each_field(field, query->zoom.fields)
		if (value_of(entry, field) != query->zoom.values[field])
			return false;
	return true;
}

static bool allows_comm(const string_vec *names, const char *comm)
{
	vec_foreach(name, names)
		if (strncmp(*name, comm, COMM_SIZE - 1) == 0)
			return true;
	return !names->count;
}

static bool allows_object(const string_vec *names, const struct object *object)
{
	vec_foreach(name, names)
		if (strcmp(*name, object->name) == 0 || strcmp(*name, object->path) == 0 ||
		    (strcmp(*name, "[kernel.kallsyms]") == 0 &&
		     strcmp(object->name, "[kernel]") == 0))
			return true;
	return !names->count;
}

static bool allows_function(struct tally *tally, const string_vec *names, struct function *function)
{
	if (!names->count || !function)
		return !names->count;

	size_t verdict = hash_get_index(&tally->verdicts, function->key);

	if (verdict == HASH_NO_INDEX) {
		verdict = false;
		vec_foreach(name, names)
			verdict |= function_is_called(function, *name);
		hash_set_index(&tally->verdicts, function->key, verdict);
	}
	return verdict;
}

static uint64_t key_of(const struct entry *entry, unsigned fields)
{
	uint64_t key = 0;

	/* A function's key already tells its object. */
	if (fields & FIELD(SYMBOL) && entry->location->function)
		fields &= ~FIELD(OBJECT);
	for_each_field(field, fields)
		key = hash_mix(key + field, value_of(entry, field));
	return key;
}

static struct row make_row(const struct entry *entry, unsigned fields, uint64_t key)
{
	struct row row = {
		.identity.fields = fields,
		.key = key,
		.object = fields & FIELD(OBJECT) ? object_of(entry) : NULL,
		.function =
			fields & FIELD(SYMBOL) || (fields & FIELD(LINE) && !entry->location->line)
				? entry->location->function
				: NULL,
		.line = fields & FIELD(LINE) ? entry->location->line : NULL,
		.process = fields & FIELD(PROCESS) ? entry->task->process : NULL,
		.cgroup = fields & FIELD(CGROUP) ? entry->task->cgroup : NULL,
		.tid = fields & FIELD(THREAD) ? entry->task->tid : 0,
		.cpu = fields & FIELD(CPU) ? entry->cpu : 0u,
		.sampled_object = fields & FIELD(OFFSET) ? entry->location->object : NULL,
		.offset = fields & FIELD(OFFSET) ? entry->location->offset : 0,
	};

	if (fields & (FIELD(COMM) | FIELD(THREAD)))
		memcpy(row.comm, entry->task->name, COMM_SIZE);
	for_each_field(field, fields)
		row.identity.values[field] = value_of(entry, field);
	return row;
}

static bool passes(struct tally *tally, const struct row_filter *filter, const struct entry *entry)
{
	unsigned fields = with_implied(filter->fields);
	uint64_t key = hash_mix(key_of(entry, fields), filter->version);
	size_t verdict = hash_get_index(&tally->verdicts, key);

	if (verdict == HASH_NO_INDEX) {
		struct row row = make_row(entry, fields, key);

		verdict = filter->accepts(filter, &row);
		hash_set_index(&tally->verdicts, key, verdict);
	}
	return verdict;
}

static bool is_allowed(struct tally *tally, const struct entry *entry)
{
	const struct name_filter *names = tally->query.names;

	for (const struct row_filter *filter = tally->query.filters; filter; filter = filter->next)
		if (!passes(tally, filter, entry))
			return false;
	return !names || (allows_comm(&names->comms, entry->task->name) &&
			  allows_object(&names->objects, object_of(entry)) &&
			  allows_function(tally, &names->symbols, entry->location->function));
}

static void remove_row(struct tally *tally, size_t at)
{
	uint64_t key = tally->rows.items[at].key;

	hash_remove(&tally->index, key, hash_get(&tally->index, key));
	tally->rows.items[at] = tally->rows.items[--tally->rows.count];
	if (at < tally->rows.count)
		hash_set_index(&tally->index, tally->rows.items[at].key, at);
}

/* `sign` is 1, or UINT64_MAX to take the entry away again. */
static void count_entry(struct tally *tally, const struct entry *entry, uint64_t sign)
{
	uint64_t samples = entry->samples * sign, period = entry->period * sign;
	unsigned fields = tally->query.fields;

	tally->saw_loading |= !entry->location->function;
	if (is_idle(entry)) {
		tally->idle += samples;
		tally->idle_period += period;
		return;
	}
	if (entry->task->is_context)
		return;

	bool in_zoom = is_in_zoom(&tally->query, entry);

	tally->period += in_zoom ? period : 0;
	tally->kernel_period += in_zoom && entry->location->object->in_kernel ? period : 0;
	if (!in_zoom || !is_allowed(tally, entry)) {
		tally->hidden += samples;
		return;
	}

	uint64_t key = key_of(entry, fields);
	size_t at = hash_get_index(&tally->index, key);

	if (at == HASH_NO_INDEX) {
		at = tally->rows.count;
		hash_set_index(&tally->index, key, at);
		vec_push(&tally->rows, make_row(entry, fields, key));
	}

	struct row *row = &tally->rows.items[at];

	if (sign == 1 && fields & FIELD(THREAD))
		memcpy(row->comm, entry->task->name, COMM_SIZE);
	tally->samples += samples;
	row->period += period;
	row->samples += samples;
	if (!row->samples)
		remove_row(tally, at);
}

/* Counts the slices of `these` that are not among `those`. Both are in order of time. */
static void count_difference(struct tally *tally, const slice_vec *these, const slice_vec *those,
			     uint64_t sign)
{
	vec_foreach(slice, these) {
		size_t at = vec_bisect(other, those, (*other)->start < (*slice)->start);

		if (at < those->count && those->items[at] == *slice)
			continue;
		vec_foreach(entry, &(*slice)->entries)
			count_entry(tally, entry, sign);
	}
}

static bool groups_alike(const struct query *a, const struct query *b)
{
	for_each_field(field, a->zoom.fields)
		if (a->zoom.values[field] != b->zoom.values[field])
			return false;
	return a->event == b->event && a->fields == b->fields && a->zoom.fields == b->zoom.fields &&
	       a->hide_kernel == b->hide_kernel && a->hide_user == b->hide_user &&
	       a->names == b->names;
}

void tally_deinit(struct tally *tally, struct profile *profile)
{
	history_release(&profile->history, &tally->slices);
	vec_deinit(&tally->rows);
	hash_deinit(&tally->index);
	hash_deinit(&tally->verdicts);
	*tally = (struct tally){ 0 };
}

void tally_update(struct tally *tally, struct profile *profile, const slice_vec *slices,
		  const struct query *wanted)
{
	struct query query = *wanted;
	uint64_t filters_version = 0;
	slice_vec window = { 0 };

	query.fields = with_implied(query.fields);
	for (const struct row_filter *filter = query.filters; filter; filter = filter->next)
		filters_version = hash_mix(filters_version, filter->version);
	vec_foreach(slice, slices) {
		uint64_t middle = (*slice)->start + ((*slice)->end - (*slice)->start) / 2;

		if ((*slice)->event == query.event && middle >= query.from && middle < query.until)
			history_hold(&window, *slice);
	}
	/* A slice can be taken away only if its entries still lead to the rows they went to. */
	if (!groups_alike(&tally->query, &query) || tally->saw_loading ||
	    tally->filters_version != filters_version || tally->verdicts.count > MOST_VERDICTS ||
	    tally->renames != profile->naming.renames || !window.count || !tally->slices.count ||
	    vec_last(&tally->slices)->end <= window.items[0]->start)
		tally_deinit(tally, profile);
	tally->query = query;
	tally->is_clock = query.event < profile->events.count &&
			  event_is_clock(&profile->events.items[query.event].event);
	tally->filters_version = filters_version;
	tally->renames = profile->naming.renames;
	count_difference(tally, &window, &tally->slices, 1);
	count_difference(tally, &tally->slices, &window, UINT64_MAX);
	history_release(&profile->history, &tally->slices);
	tally->slices = window;
	tally->totals = (struct totals){ 0 };
	tally->lacks = 0;
	vec_foreach(slice, &window) {
		totals_add(&tally->totals, &(*slice)->totals);
		tally->lacks |= (*slice)->lacks;
	}
}

const struct row *tally_find(const struct tally *tally, uint64_t key)
{
	size_t at = hash_get_index(&tally->index, key);

	return at == HASH_NO_INDEX ? NULL : &tally->rows.items[at];
}

int row_compare(const struct row *a, const struct row *b)
{
	return a->period != b->period ? COMPARE(b->period, a->period) : COMPARE(a->key, b->key);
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

void tally_count_processes(struct tally *tally)
{
	struct hash seen = { 0 };

	vec_foreach(row, &tally->rows)
		row->processes = 0;
	vec_foreach(slice, &tally->slices) {
		vec_foreach(entry, &(*slice)->entries) {
			if (is_idle(entry) || entry->task->is_context ||
			    !is_in_zoom(&tally->query, entry) || !is_allowed(tally, entry))
				continue;

			uint64_t key = key_of(entry, tally->query.fields);
			size_t at = hash_get_index(&tally->index, key);

			if (at != HASH_NO_INDEX &&
			    hash_add(&seen, hash_mix(key, entry->task->process->serial)))
				tally->rows.items[at].processes++;
		}
	}
	hash_deinit(&seen);
}

static double ratio(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}

double tally_share(const struct tally *tally, uint64_t period)
{
	return 100 * ratio(period, tally->period);
}

bool tally_knows_cpu(const struct tally *tally)
{
	return tally->is_clock || tally->totals.busy > 0;
}

double tally_cpu(const struct tally *tally, uint64_t period)
{
	const struct totals *totals = &tally->totals;

	if (tally->is_clock)
		return 100 * ratio(period, totals->duration);
	/* Some CPUs, and idle loops that poll, count cycles while they are idle. */
	return 100 * ratio(period, totals->period - tally->idle_period) *
	       ratio(totals->busy, totals->duration);
}

double tally_rate(const struct tally *tally, uint64_t period)
{
	return period ? ratio(period, tally->totals.duration) * (double)SECOND /
				count_coverage(tally->totals.turns)
		      : 0;
}
