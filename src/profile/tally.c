#include "profile/likeness.h"
#include "profile/tally_stacks.h"

#include "base/text.h"

/* Beyond this they are mostly of processes that have gone, and are forgotten. */
#define MOST_VERDICTS 200000
#define FEW_NODES 1000
#define LEAST_ACTIVITY 20 /* one part in so many of one thread's time */

/* An interrupt that comes on an idle CPU is work, although the idle task is charged with it. */
static bool is_idle(const struct entry *entry)
{
	const struct function *function = entry->location->function;

	return entry->location->object->in_kernel && entry->task->process->pid == 0 &&
	       (!function || function->idle);
}

static bool is_set_apart(const struct entry *entry, bool counts_idle)
{
	return entry_is_of_waits(entry) && (entry_state(entry) == STATE_RUNNING ||
					    (entry_state(entry) == STATE_IDLE && !counts_idle));
}

static bool has_values(const struct entry *entry, const struct identity *identity)
{
	for_each_field(field, identity->fields)
		if (entry_value(entry, field) != identity->values[field])
			return false;
	return true;
}

static bool matches_zoom(const struct query *query, const struct entry *entry)
{
	if (entry->location->object->in_kernel ? query->hide_kernel : query->hide_user)
		return false;
	if (!has_values(entry, &query->zoom) ||
	    (query->alike.fields && !entry_is_like(entry, &query->alike)))
		return false;

	if (!query->through.fields)
		return true;

	struct entry moved = *entry;

	for (struct frames frames = frames_of(entry); frames.location; frames_next(&frames)) {
		moved.location = frames.location;
		if (has_values(&moved, &query->through))
			return true;
	}
	return false;
}

static bool is_in_zoom(const struct tally *tally, const struct entry *entry)
{
	if (tally->query.fields & FIELD(LOCK) && !(entry->data && entry_is_of_waits(entry)))
		return false;
	return !(tally->memory.accesses_only && source_level(entry->source) == LEVEL_NO_ACCESS) &&
	       matches_zoom(&tally->query, entry);
}

uint64_t query_sum_slice(const struct query *query, const struct slice *slice)
{
	uint64_t period = 0;

	vec_foreach(entry, &slice->entries) {
		slice_prefetch(slice, entry);
		if (!is_idle(entry) && !entry->task->is_context && !is_set_apart(entry, false) &&
		    matches_zoom(query, entry) &&
		    !(query->only_living && entry->task->process->shown.exited))
			period += entry->period;
	}
	return period;
}

static bool allows_comm(const string_vec *names, const char *comm)
{
	vec_foreach(name, names)
		if (strncmp(*name, comm, COMM_SIZE - 1) == 0)
			return true;
	return !names->count;
}

static bool allows_id(const int_vec *ids, int id)
{
	return !ids->count || int_vec_has(ids, id);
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

/* Every wait ends in the kernel, so any of its frames will do. */
static bool allows_code(struct tally *tally, const struct name_filter *names,
			const struct entry *entry)
{
	bool by_any = entry_is_of_waits(entry) && !(tally->query.fields & CODE_FIELDS);
	struct entry moved = *entry;

	for (struct frames frames = frames_of(entry); frames.location; frames_next(&frames)) {
		moved.location = frames.location;
		if (allows_object(&names->objects, entry_object(&moved)) &&
		    allows_function(tally, &names->symbols, moved.location->function))
			return true;
		if (!by_any)
			break;
	}
	return false;
}

static bool passes(struct tally *tally, const struct row_filter *filter, const struct entry *entry)
{
	unsigned fields = fields_with_implied(filter->fields);
	uint64_t key = hash_mix(entry_key(entry, fields), filter->version);
	size_t verdict = hash_get_index(&tally->verdicts, key);

	if (verdict == HASH_NO_INDEX) {
		struct row row = entry_row(entry, fields, key);

		verdict = filter->accepts(filter, &row);
		hash_set_index(&tally->verdicts, key, verdict);
	}
	return verdict;
}

bool tally_allows(struct tally *tally, const struct entry *entry)
{
	const struct name_filter *names = tally->query.names;

	for (const struct row_filter *filter = tally->query.filters; filter; filter = filter->next)
		if (!passes(tally, filter, entry))
			return false;
	return !names || (allows_comm(&names->comms, entry->task->name) &&
			  allows_id(&names->pids, entry->task->process->pid) &&
			  allows_id(&names->tids, entry->task->tid) &&
			  allows_id(&names->cpus, entry->cpu) && allows_code(tally, names, entry));
}

void tally_settle_row(struct tally *tally, struct row *row)
{
	size_t at = (size_t)(row - tally->rows.items);

	if (row->samples || row->total_samples)
		return;
	hash_remove(&tally->index, row->key, hash_get(&tally->index, row->key));
	*row = tally->rows.items[--tally->rows.count];
	if (at < tally->rows.count)
		hash_set_index(&tally->index, row->key, at);
}

static bool tally_is_by_function(const struct tally *tally)
{
	return tally->query.fields == (FIELD(OBJECT) | FIELD(SYMBOL));
}

struct row *tally_get_row(struct tally *tally, const struct entry *entry)
{
	struct function *function = tally_is_by_function(tally) ? entry->location->function : NULL;

	/* Where a row is just a function, that remembers where its row was. */
	if (function && function->row_hint < tally->rows.count &&
	    tally->rows.items[function->row_hint].function == function)
		return &tally->rows.items[function->row_hint];

	uint64_t key = entry_key(entry, tally->query.fields);
	size_t at = hash_get_index(&tally->index, key);

	if (at == HASH_NO_INDEX) {
		hash_set_index(&tally->index, key, at = tally->rows.count);
		vec_push(&tally->rows, entry_row(entry, tally->query.fields, key));
	}
	if (function)
		function->row_hint = (uint32_t)at;
	return &tally->rows.items[at];
}

/* If so, its window has only the slices with stacks. */
static bool query_needs_stacks(const struct query *query)
{
	unsigned fields = query->fields | query->zoom.fields | query->alike.fields;

	for (const struct row_filter *filter = query->filters; filter; filter = filter->next)
		fields |= filter->fields;
	return query->children || query->graph.kind || query->through.fields || fields & FIELD(OWN);
}

static void count_stack(struct tally *tally, const struct entry *entry, uint64_t sign)
{
	const struct stack *stack = entry->stack;

	tally->saw_loading |= stack->cut && stack->location && !stack->outermost->function;
	tally->stacks += entry->samples * sign;
	tally->whole_stacks += stack_is_whole(stack, entry->location) ? entry->samples * sign : 0;
	if (tally->query.children)
		tally_count_children(tally, entry, sign);
	if (tally->query.graph.kind)
		tally_count_graph(tally, entry, sign);
}

/* Such time has a row only where that shows its state. */
static void count_apart(struct tally *tally, const struct entry *entry, uint64_t sign)
{
	bool is_idle_wait = entry_state(entry) == STATE_IDLE;

	tally->idle += is_idle_wait ? entry->samples * sign : 0;
	if (!(tally_splits_time(tally) ||
	      (is_idle_wait && tally->query.fields & (FIELD(STATE) | FIELD(LOCK)))) ||
	    !tally_allows(tally, entry))
		return;

	struct row *row = tally_get_row(tally, entry);

	row->states[entry_state(entry)] += entry->period * sign;
	row->total_samples += entry->samples * sign;
	tally_settle_row(tally, row);
}

/* `sign` is 1, or UINT64_MAX to take the entry away again. */
static void count_entry(struct tally *tally, const struct entry *entry, uint64_t sign)
{
	uint64_t samples = entry->samples * sign, period = entry->period * sign;

	if (!tally->saw_loading && sign == 1)
		tally->saw_loading = tally->needs_stacks && tally->may_be_loading
					     ? entry_is_loading(entry)
					     : !entry->location->function;
	tally->saw_loading |= entry->data && !entry->data->function;
	if (is_idle(entry) && !tally->keeps_idle) {
		tally->idle += samples;
		tally->idle_period += period;
		return;
	}
	if (entry->task->is_context)
		return;

	bool in_zoom = is_in_zoom(tally, entry);

	tally->states[entry_state(entry)] += in_zoom ? period : 0;
	if (is_set_apart(entry, tally->counts_idle_waits)) {
		if (in_zoom)
			count_apart(tally, entry, sign);
		return;
	}
	tally->idle_period += in_zoom && is_idle(entry) ? period : 0;
	tally->period += in_zoom ? period : 0;
	tally->kernel_period += in_zoom && entry->location->object->in_kernel ? period : 0;
	if (in_zoom && entry->stack)
		count_stack(tally, entry, sign);
	if (!in_zoom || !tally_allows(tally, entry)) {
		tally->hidden += samples;
		return;
	}

	struct row *row = tally_get_row(tally, entry);

	if (sign == 1 && tally->query.fields & FIELD(THREAD))
		memcpy(row->comm, entry->task->name, COMM_SIZE);
	tally->samples += samples;
	row->period += period;
	row->samples += samples;
	if (tally->is_waits)
		row->states[entry_state(entry)] += period;
	trend_add(row->cells, &tally->spread, entry->period, sign);
	tally_settle_row(tally, row);
}

static void prefetch_row(const struct tally *tally, const struct entry *entry)
{
	const struct function *function = entry->location->function;

	if (!function || function->row_hint >= tally->rows.count)
		return;

	const struct row *row = &tally->rows.items[function->row_hint];

	__builtin_prefetch(row);
	__builtin_prefetch(&row->cells[tally->spread.first]);
}

static void count_slice(struct tally *tally, const struct slice *slice, uint64_t sign)
{
	bool by_function = tally_is_by_function(tally) && !tally->query.zoom.fields;

	trend_spread_init(&tally->spread, slice, tally->scale.cell);
	vec_foreach(entry, &slice->entries) {
		if (slice_prefetch(slice, entry) && by_function) {
			const struct function *function =
				entry[ENTRIES_AHEAD * 2 / 3].location->function;

			__builtin_prefetch(function ? &function->row_hint : NULL);
			prefetch_row(tally, entry + ENTRIES_AHEAD / 3);
		}
		count_entry(tally, entry, sign);
	}
}

/* Appends the slices of `these` that are not among `those`, the newest first. */
static void list_others(const slice_vec *these, const slice_vec *those, slice_vec *others)
{
	size_t shared = slices_count_shared(these, those);
	struct hash known = { 0 };

	for (size_t i = shared; i < those->count; i++)
		hash_add(&known, (uintptr_t)those->items[i]);
	for (size_t i = these->count; i-- > shared;)
		if (!hash_get(&known, (uintptr_t)these->items[i]))
			vec_push(others, these->items[i]);
	hash_deinit(&known);
}

static int compare_slices(const void *left, const void *right)
{
	return COMPARE((*(struct slice *const *)left)->end, (*(struct slice *const *)right)->end);
}

/* Rows that stay are not removed and made again, since slices come before any go. */
static void move_window(struct tally *tally, struct history *history, const slice_vec *window,
			const slice_vec *going)
{
	struct haste *haste = tally->query.haste;
	slice_vec coming = { 0 }, gone = { 0 };
	size_t done = 0;

	list_others(window, &tally->slices, &coming);
	for (; done < coming.count + going->count &&
	       !(done && haste && clock_now() > haste->deadline);
	     done++) {
		if (done < coming.count) {
			count_slice(tally, coming.items[done], 1);
			history_hold(&tally->slices, coming.items[done]);
		} else {
			count_slice(tally, going->items[done - coming.count], UINT64_MAX);
			vec_push(&gone, going->items[done - coming.count]);
		}
	}
	tally->unfinished = done < coming.count + going->count;
	if (haste)
		haste->unfinished |= tally->unfinished;
	coming.count = 0;
	list_others(&tally->slices, &gone, &coming);
	vec_sort(&coming, compare_slices);
	vec_deinit(&tally->slices);
	tally->slices = coming;
	history_release(history, &gone);
}

static bool is_same(const struct identity *a, const struct identity *b)
{
	for_each_field(field, a->fields)
		if (a->values[field] != b->values[field])
			return false;
	return a->fields == b->fields;
}

bool query_zooms_alike(const struct query *a, const struct query *b)
{
	return a->event == b->event && is_same(&a->zoom, &b->zoom) &&
	       is_same(&a->alike, &b->alike) && is_same(&a->through, &b->through) &&
	       a->hide_kernel == b->hide_kernel && a->hide_user == b->hide_user;
}

/* Replaces `window` with references to the slices of the query's window. */
static void query_hold_window(const struct query *query, struct history *history,
			      const slice_vec *slices, slice_vec *window)
{
	bool needs_stacks = query_needs_stacks(query);

	history_release(history, window);
	for (size_t i = vec_bisect(slice, slices, (*slice)->end < query->from); i < slices->count;
	     i++) {
		struct slice *slice = slices->items[i];

		if (slice->event == query->event && slice_middle(slice) >= query->from &&
		    slice_middle(slice) < query->until &&
		    !(needs_stacks && slice->lacks & DETAIL_STACK))
			history_hold(window, slice);
	}
}

static bool groups_alike(const struct query *a, const struct query *b)
{
	return query_zooms_alike(a, b) && a->fields == b->fields &&
	       a->drops_idle == b->drops_idle && a->names == b->names &&
	       a->children == b->children && a->graph.kind == b->graph.kind &&
	       a->graph.inlined == b->graph.inlined && a->graph.function == b->graph.function &&
	       a->graph.kind != GRAPH_FOR_ROWS;
}

void tally_deinit(struct tally *tally, struct profile *profile)
{
	history_release(&profile->history, &tally->slices);
	vec_deinit(&tally->rows);
	hash_deinit(&tally->index);
	hash_deinit(&tally->verdicts);
	graph_deinit(&tally->graph);
	vec_deinit(&tally->path);
	vec_deinit(&tally->touched);
	*tally = (struct tally){ 0 };
}

static void describe_event(struct tally *tally, const struct profile *profile)
{
	tally->keeps_idle = profile->tasks.recorded && !tally->query.drops_idle;
	tally->untimed = profile->untimed;
	if (tally->query.event >= profile->events.count)
		return;

	const struct profile_event *event = &profile->events.items[tally->query.event];

	tally->memory = event->memory;
	tally->is_waits = event->is_waits;
	tally->is_clock =
		event_is_clock(&event->event) && !tally->untimed && !event->memory.by_latency;
}

/* Where nothing else goes on, there is nothing for idle threads to swamp. */
static bool counts_idle_waits(const struct profile *profile, const struct query *query,
			      const slice_vec *window)
{
	uint64_t duration = 0, active = 0;

	if (query->event >= profile->events.count || !profile->events.items[query->event].is_waits)
		return false;
	for (size_t i = 0; i < window->count; i++)
		duration += window->items[i]->totals.duration;
	for (size_t i = 0; i < window->count && active * LEAST_ACTIVITY <= duration; i++)
		vec_foreach(entry, &window->items[i]->entries)
			if (entry_state(entry) != STATE_IDLE && matches_zoom(query, entry))
				active += entry->period;
	return query->with_idle_waits || active * LEAST_ACTIVITY <= duration;
}

void tally_update(struct tally *tally, struct profile *profile, const slice_vec *slices,
		  const struct query *wanted)
{
	struct query query = *wanted;
	uint64_t filters_version = 0;
	slice_vec window = { 0 }, going = { 0 };

	query.fields = fields_with_implied(query.fields);
	for (const struct row_filter *filter = query.filters; filter; filter = filter->next)
		filters_version = hash_mix(filters_version, filter->version);
	query_hold_window(&query, &profile->history, slices, &window);

	struct trend_scale scale =
		query.trends ? trend_scale_of(&window, query.trends) : (struct trend_scale){ 0 };

	bool with_idle = counts_idle_waits(profile, &query, &window);

	list_others(&tally->slices, &window, &going);

	/* A slice can be taken away only if its entries still lead to the rows they went to. */
	bool is_stale = tally->saw_loading || tally->verdicts.count > MOST_VERDICTS ||
			tally->graph.dead > tally->graph.nodes.count / 2 + FEW_NODES ||
			tally->renames != profile->naming.renames;

	if (!groups_alike(&tally->query, &query) || tally->filters_version != filters_version ||
	    tally->scale.cell != scale.cell || tally->counts_idle_waits != with_idle ||
	    going.count * 2 >= tally->slices.count ||
	    (is_stale && (going.count || !tally->unfinished))) {
		tally_deinit(tally, profile);
		tally->renames = profile->naming.renames;
		going.count = 0;
	}
	tally->query = query;
	tally->scale = scale;
	tally->counts_idle_waits = with_idle;
	tally->needs_stacks = query_needs_stacks(&query);
	tally->may_be_loading = profile->naming.waiting;
	tally->filters_version = filters_version;
	describe_event(tally, profile);
	move_window(tally, &profile->history, &window, &going);
	if (tally->unfinished && query.trends)
		tally->scale = trend_scale_in(&tally->slices, scale.cell);
	history_release(&profile->history, &window);
	vec_deinit(&going);

	tally->totals = (struct totals){ 0 };
	tally->lacks = 0;
	vec_foreach(slice, &tally->slices) {
		totals_add(&tally->totals, &(*slice)->totals);
		tally->lacks |= (*slice)->lacks;
	}
}

const struct row *tally_find(const struct tally *tally, uint64_t key)
{
	size_t at = hash_get_index(&tally->index, key);

	return at == HASH_NO_INDEX ? NULL : &tally->rows.items[at];
}

void tally_visit(const struct tally *tally, void (*visit)(const struct entry *entry, void *context),
		 void *context)
{
	vec_foreach(slice, &tally->slices)
		vec_foreach(entry, &(*slice)->entries)
			if ((tally->keeps_idle || !is_idle(entry)) && !entry->task->is_context &&
			    !is_set_apart(entry, tally->counts_idle_waits ||
							 tally->query.fields & FIELD(LOCK)) &&
			    is_in_zoom(tally, entry))
				visit(entry, context);
}

struct census {
	struct tally *tally;
	struct hash seen;
};

static void count_process(const struct entry *entry, void *context)
{
	struct census *census = context;
	uint64_t key = entry_key(entry, census->tally->query.fields);
	struct row *row = (struct row *)tally_find(census->tally, key);
	uint64_t member =
		entry->task->process->serial << 32 |
		(census->tally->query.fields & FIELD(LOCK) ? (uint32_t)entry->task->tid : 0);

	if (row && tally_allows(census->tally, entry) &&
	    hash_add(&census->seen, hash_mix(key, member)))
		row->processes++;
}

void tally_count_processes(struct tally *tally)
{
	struct census census = { .tally = tally };

	vec_foreach(row, &tally->rows)
		row->processes = 0;
	tally_visit(tally, count_process, &census);
	hash_deinit(&census.seen);
}
