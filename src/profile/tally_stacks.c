/* The graphs that a tally keeps beside its rows. */
#include "profile/tally_parts.h"

bool tally_allows_stack(struct tally *tally, const struct entry *entry)
{
	for (struct frames frames = frames_of(entry); frames.location; frames_next(&frames)) {
		struct entry moved = at_frame(entry, &frames);

		if (tally_allows(tally, &moved))
			return true;
	}
	return false;
}

/* The C library's frames before a thread's own first function are the same in every stack. */
static size_t count_preamble(const function_vec *functions)
{
	size_t count = 0;

	for (size_t i = 0; i < MIN(functions->count - 1, 3); i++)
		if (functions->items[i] && functions->items[i]->starts_thread)
			count = i + 1;
	return count;
}

static void fold_recursion(function_vec *functions)
{
	size_t kept = 1;

	for (size_t i = 1; i < functions->count; i++)
		if (functions->items[i] != functions->items[kept - 1])
			functions->items[kept++] = functions->items[i];
	functions->count = kept;
}

struct addition {
	struct graph *graph;
	struct function **functions;
	size_t count;
	bool cut;
	struct graph_weight weight;
};

/* From the outermost function to the one before `end`. */
static void add_downwards(const struct addition *addition, uint32_t node, size_t start, size_t end)
{
	if (!start && addition->cut)
		node = graph_add_cut(addition->graph, node, addition->weight);
	node = graph_add_path(addition->graph, node, addition->functions + start, end - start, 1,
			      addition->weight);
	graph_end_path(addition->graph, node, addition->weight);
}

/* From the caller of the function at `index` outwards. */
static void add_upwards(const struct addition *addition, uint32_t node, size_t index)
{
	if (index)
		node = graph_add_path(addition->graph, node, addition->functions + index - 1, index,
				      -1, addition->weight);
	if (addition->cut)
		node = graph_add_cut(addition->graph, node, addition->weight);
	graph_end_path(addition->graph, node, addition->weight);
}

/* Under recursion, the outermost call stands for all. */
static void add_around(const struct addition *addition, uint64_t function)
{
	for (size_t i = 0; i < addition->count; i++) {
		if (!addition->functions[i] || addition->functions[i]->key != function)
			continue;
		add_upwards(addition,
			    graph_add_root(addition->graph, ROOT_CALLERS, addition->weight), i);
		add_downwards(addition,
			      graph_add_root(addition->graph, ROOT_CALLEES, addition->weight),
			      i + 1, addition->count);
		return;
	}
}

/* The index of a frame's own function, given that of the last that was inlined in it. */
static size_t skip_inlined(const struct addition *addition, size_t index)
{
	while (index && addition->functions[index] && addition->functions[index]->host)
		index--;
	return index;
}

static void add_for_row(struct tally *tally, const struct addition *addition, uint64_t key,
			size_t index)
{
	const struct graph_request *request = &tally->query.graph;
	uint32_t root = graph_add_root(addition->graph, key, addition->weight);
	/* A row of a command or a process is no function, so its paths have their ends too. */
	size_t own = tally->query.fields & FIELD(SYMBOL) ? index : addition->count;

	if (request->upwards)
		add_upwards(addition, root, own);
	else if (request->with_children && own < addition->count)
		add_downwards(addition, root, own + 1, addition->count);
	else
		add_downwards(addition, root, 0, addition->count);
}

static void add_for_rows(struct tally *tally, const struct entry *entry,
			 const struct addition *addition)
{
	const struct graph_request *request = &tally->query.graph;
	struct hash outermost = { 0 };
	size_t index = addition->count;

	tally->touched.count = 0;
	for (struct frames frames = frames_of(entry); frames.location && index;
	     frames_next(&frames)) {
		struct entry moved = at_frame(entry, &frames);
		uint64_t key = entry_key(&moved, tally->query.fields);

		index = skip_inlined(addition, index - 1);
		if (!hash_get(&outermost, key) && (!request->rows || hash_get(request->rows, key)))
			vec_push(&tally->touched, key);
		hash_set_index(&outermost, key, index);
		if (!request->with_children)
			break;
	}
	vec_foreach(key, &tally->touched)
		add_for_row(tally, addition, *key, hash_get_index(&outermost, *key));
	hash_deinit(&outermost);
}

void tally_count_graph(struct tally *tally, const struct entry *entry, uint64_t sign)
{
	const struct graph_request *request = &tally->query.graph;

	if (!entry->stack || !tally_allows_stack(tally, entry))
		return;
	path_of(&tally->path, entry, request->inlined);
	if (request->brief)
		fold_recursion(&tally->path);

	size_t skipped = request->brief ? count_preamble(&tally->path) : 0;
	struct addition addition = { &tally->graph,
				     tally->path.items + skipped,
				     tally->path.count - skipped,
				     !stack_is_whole(entry->stack, entry->location),
				     { entry->samples * sign, entry->period * sign } };

	if (request->kind == GRAPH_AROUND) {
		add_around(&addition, request->function);
	} else if (request->kind == GRAPH_FOR_ROWS) {
		add_for_rows(tally, entry, &addition);
	} else {
		uint32_t root = graph_add_root(&tally->graph, ROOT_ALL, addition.weight);

		add_downwards(
			&addition,
			graph_add_command(&tally->graph, root, entry->task->name, addition.weight),
			0, addition.count);
	}
}

struct function *tally_find_frame(const struct tally *tally, uint64_t key)
{
	struct function *found = NULL;
	function_vec functions = { 0 };

	vec_foreach(slice, &tally->slices) {
		for (size_t i = 0; i < (*slice)->entries.count && !found; i++) {
			path_of(&functions, &(*slice)->entries.items[i], true);
			vec_foreach(function, &functions)
				found = *function && (*function)->key == key ? *function : found;
		}
	}
	vec_deinit(&functions);
	return found;
}
