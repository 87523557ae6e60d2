#include "profile/tally_parts.h"

/* Beyond this they are mostly of processes that have gone, and are forgotten. */
#define MOST_VERDICTS 200000
#define FEW_NODES 1000
#define ENTRIES_IN_HASTE 4096 /* between looks at the clock */
#define LEAST_ACTIVITY 20     /* one part in so many of one thread's time */

static bool tally_is_by_function(const struct tally *tally)
{
	return tally->query.fields == (FIELD(OBJECT) | FIELD(SYMBOL));
}

void tally_settle_row(struct tally *tally, struct row *row)
{
	size_t at = (size_t)(row - tally->rows.items);

	if (row->samples || row->total_samples)
		return;
	if (row->function && tally_is_by_function(tally))
		row->function->row_hint = NO_ROW_HINT;
	hash_remove(&tally->index, row->key, hash_get(&tally->index, row->key));
	*row = tally->rows.items[--tally->rows.count];
	if (at == tally->rows.count)
		return;
	hash_set_index(&tally->index, row->key, at);
	if (row->function && tally_is_by_function(tally))
		row->function->row_hint = (uint32_t)at;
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

static unsigned query_all_fields(const struct query *query)
{
	unsigned fields = query->fields | query->zoom.fields | query->alike.fields;

	for (const struct row_filter *filter = query->filters; filter; filter = filter->next)
		fields |= filter->fields;
	return fields;
}

/* If so, its window has only the slices with stacks. */
static bool query_needs_stacks(const struct query *query)
{
	return query->children || query->graph.kind || query->through.fields ||
	       query_all_fields(query) & FIELD(OWN);
}

static void count_stack(struct tally *tally, const struct entry *entry, uint64_t sign)
{
	const struct stack *stack = entry->stack;

	tally->saw_loading |= stack->cut && stack->location && !stack->outermost->function;
	tally->stacks += entry->samples * sign;
	tally->whole_stacks += stack_is_whole(stack, entry->location) ? entry->samples * sign : 0;
	if (tally->query.children)
		tally_gather_calls(tally, entry, sign);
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
		tally->saw_loading = tally->callers_may_be_loading ? entry_is_loading(entry)
								   : !entry->location->function;
	tally->saw_loading |= entry->data && !entry->data->function;
	if (entry_is_idle(entry) && !tally->keeps_idle) {
		tally->idle += samples;
		tally->idle_period += period;
		return;
	}
	if (entry->task->is_context)
		return;

	bool in_zoom = tally_has_in_zoom(tally, entry);

	tally->states[entry_state(entry)] += in_zoom ? period : 0;
	if (entry_is_set_apart(entry, tally->counts_idle_waits)) {
		if (in_zoom)
			count_apart(tally, entry, sign);
		return;
	}
	tally->idle_period += in_zoom && entry_is_idle(entry) ? period : 0;
	tally->period += in_zoom ? period : 0;
	tally->kernel_period += in_zoom && entry->location->object->in_kernel ? period : 0;
	if (in_zoom && entry->stack)
		count_stack(tally, entry, sign);
	if (!in_zoom || !tally_allows(tally, entry)) {
		tally->hidden += samples;
		return;
	}

	struct row *row = tally_get_row(tally, entry);

	if (sign == 1 && tally->query.fields & FIELD(THREAD) &&
	    entry->task->since >= row->comm_since) {
		memcpy(row->comm, entry->task->name, COMM_SIZE);
		row->comm_since = entry->task->since;
	}
	tally->samples += samples;
	row->period += period;
	row->samples += samples;
	if (tally->is_waits)
		row->states[entry_state(entry)] += period;
	trend_add(row->cells, &tally->spread, entry->period, sign);
	tally_settle_row(tally, row);
}

void tally_prefetch_row(const struct tally *tally, struct location *location)
{
	const struct function *function = location->function;

	if (!function)
		return;
	if (function->row_hint >= tally->rows.count) {
		hash_prefetch(&tally->index,
			      entry_key(&(struct entry){ .location = location }, FIELD(SYMBOL)));
		return;
	}

	const struct row *row = &tally->rows.items[function->row_hint];

	prefetch_up_to(row, function);
	prefetch(&row->cells[tally->spread.first]);
}

static void count_entries(struct tally *tally, const struct slice *slice, size_t first, size_t end,
			  uint64_t sign)
{
	bool by_function = tally_is_by_function(tally) && !tally->query.zoom.fields;

	trend_spread_init(&tally->spread, slice, tally->scale.cell);
	for (size_t i = first; i < end; i++) {
		const struct entry *entry = &slice->entries.items[i];

		if (!(tally->all_fields & CODE_FIELDS))
			slice_prefetch(slice, entry);
		else if (slice_prefetch_function(slice, entry) && by_function)
			tally_prefetch_row(tally, entry[ENTRIES_AHEAD / 3].location);
		count_entry(tally, entry, sign);
		tally->moving.period += entry->period;
	}
	tally_count_calls(tally, sign);
}

static bool is_late(const struct tally *tally)
{
	return tally->query.haste && clock_now() > tally->query.haste->deadline;
}

/* Returns whether the slice that is moving, if any, has got there. */
static bool carry_on(struct tally *tally, struct history *history)
{
	if (!tally->moving.held.count)
		return true;

	const struct slice *slice = tally->moving.held.items[0];
	size_t *counted = &tally->moving.counted,
	       most = tally->query.haste ? ENTRIES_IN_HASTE : SIZE_MAX;

	do {
		size_t first = *counted;

		*counted += MIN(slice->entries.count - first, most);
		count_entries(tally, slice, first, *counted, tally->moving.sign);
	} while (*counted < slice->entries.count && !is_late(tally));
	if (*counted == slice->entries.count)
		history_release(history, &tally->moving.held);
	return !tally->moving.held.count;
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
	slice_vec coming = { 0 }, gone = { 0 };
	bool began = tally->moving.held.count;
	size_t done = 0;

	list_others(window, &tally->slices, &coming);
	for (; carry_on(tally, history) && done < coming.count + going->count &&
	       !(began && is_late(tally));
	     done++, began = true) {
		bool comes = done < coming.count;
		struct slice *slice =
			comes ? coming.items[done] : going->items[done - coming.count];

		history_hold(&tally->moving.held, slice);
		tally->moving.counted = tally->moving.period = 0;
		tally->moving.sign = comes ? 1 : UINT64_MAX;
		if (comes)
			history_hold(&tally->slices, slice);
		else
			vec_push(&gone, slice);
	}
	tally->unfinished = done < coming.count + going->count || tally->moving.held.count;
	if (tally->query.haste)
		tally->query.haste->unfinished |= tally->unfinished;
	coming.count = 0;
	list_others(&tally->slices, &gone, &coming);
	vec_sort(&coming, compare_slices);
	vec_deinit(&tally->slices);
	tally->slices = coming;
	history_release(history, &gone);
}

bool query_zooms_alike(const struct query *a, const struct query *b)
{
	return a->event == b->event && identities_agree(&a->zoom, &b->zoom, ~0u) &&
	       identities_agree(&a->alike, &b->alike, ~0u) &&
	       identities_agree(&a->through, &b->through, ~0u) &&
	       a->hide_kernel == b->hide_kernel && a->hide_user == b->hide_user;
}

/* Replaces `window` with references to the slices of the query's window that can answer it. */
static void query_hold_window(const struct query *query, struct history *history,
			      const slice_vec *slices, slice_vec *window)
{
	unsigned needs = (query_needs_stacks(query) ? DETAIL_STACK : 0u) |
			 (query_all_fields(query) & FIELD(LOCK) ? DETAIL_PROCESS : 0u);

	history_release(history, window);
	for (size_t i = vec_bisect(slice, slices, (*slice)->end < query->from); i < slices->count;
	     i++) {
		struct slice *slice = slices->items[i];

		if (slice->event == query->event && slice_middle(slice) >= query->from &&
		    slice_middle(slice) < query->until && !(slice->lacks & needs))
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
	history_release(&profile->history, &tally->moving.held);
	vec_deinit(&tally->rows);
	vec_deinit(&tally->calls);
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
			if (entry_state(entry) != STATE_IDLE && query_matches_zoom(query, entry))
				active += entry->period;
	return query->with_idle_waits || active * LEAST_ACTIVITY <= duration;
}

/* A slice that is partly counted gives that part of its time, so that the sum of the rates is
 * right. */
static void sum_totals(struct tally *tally)
{
	tally->totals = (struct totals){ 0 };
	tally->lacks = 0;
	vec_foreach(slice, &tally->slices) {
		totals_add(&tally->totals, &(*slice)->totals);
		tally->lacks |= (*slice)->lacks;
	}
	vec_foreach(slice, &tally->moving.held) {
		const struct totals *all = &(*slice)->totals;
		double rest = 1 - (double)tally->moving.period / (double)MAX((*slice)->period, 1);

		tally->totals.duration -=
			(uint64_t)((double)all->duration * rest) * tally->moving.sign;
		tally->totals.period -= (uint64_t)((double)all->period * rest) * tally->moving.sign;
		tally->totals.busy -= (uint64_t)((double)all->busy * rest) * tally->moving.sign;
	}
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
	bool is_stale = tally->saw_loading ||
			(query.alike.fields & FIELD(PROCESS) &&
			 tally->process_renames != profile->tasks.renames) ||
			tally->verdicts.count > MOST_VERDICTS ||
			tally->graph.dead > tally->graph.nodes.count / 2 + FEW_NODES;

	if (!groups_alike(&tally->query, &query) || tally->filters_version != filters_version ||
	    tally->scale.cell != scale.cell || tally->counts_idle_waits != with_idle ||
	    tally->renames != profile->naming.renames || going.count * 2 >= tally->slices.count ||
	    (is_stale && (going.count || !tally->unfinished || tally->moving.sign != 1))) {
		tally_deinit(tally, profile);
		tally->renames = profile->naming.renames;
		tally->process_renames = profile->tasks.renames;
		going.count = 0;
	}
	tally->query = query;
	tally->scale = scale;
	tally->counts_idle_waits = with_idle;
	tally->all_fields = query_all_fields(&query);
	tally->needs_stacks = query_needs_stacks(&query);
	tally->filters_version = filters_version;
	describe_event(tally, profile);
	/* A wait passes the names by any of its frames. */
	tally->callers_may_be_loading = profile->naming.waiting &&
					(tally->needs_stacks || (tally->is_waits && query.names));
	move_window(tally, &profile->history, &window, &going);
	if (tally->unfinished && query.trends)
		tally->scale = trend_scale_in(&tally->slices, scale.cell);
	history_release(&profile->history, &window);
	vec_deinit(&going);

	sum_totals(tally);
}

bool tally_is_rough(const struct tally *tally)
{
	return tally->moving.held.count && tally->slices.count == 1;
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
			if ((tally->keeps_idle || !entry_is_idle(entry)) &&
			    !entry->task->is_context &&
			    !entry_is_set_apart(entry, tally->counts_idle_waits ||
							       tally->query.fields & FIELD(LOCK)) &&
			    tally_has_in_zoom(tally, entry))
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
	bool by_thread = census->tally->query.fields & FIELD(LOCK);
	uint64_t member =
		entry->task->process->serial << 32 | (by_thread ? (uint32_t)entry->task->tid : 0);

	if (row && tally_allows(census->tally, entry) &&
	    hash_add(&census->seen, hash_mix(key, member)))
		++*(by_thread ? &row->threads : &row->processes);
}

void tally_count_processes(struct tally *tally)
{
	struct census census = { .tally = tally };

	vec_foreach(row, &tally->rows)
		row->processes = row->threads = 0;
	tally_visit(tally, count_process, &census);
	hash_deinit(&census.seen);
}
