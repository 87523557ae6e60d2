#include "profile/graph.h"

void graph_deinit(struct graph *graph)
{
	vec_deinit(&graph->nodes);
	hash_deinit(&graph->index);
	graph->dead = 0;
}

static uint64_t key_under(uint64_t parent, enum node_kind kind, uint64_t own)
{
	return hash_mix(parent + kind, own);
}

static struct node *add(struct graph *graph, uint32_t parent, enum node_kind kind, uint64_t own,
			struct graph_weight weight)
{
	uint64_t key = key_under(parent == NO_NODE ? 0 : graph->nodes.items[parent].key, kind, own);
	size_t at = hash_get_index(&graph->index, key);

	if (at == HASH_NO_INDEX) {
		struct node node = { key, parent, NO_NODE, NO_NODE, kind, .samples = 0 };

		at = graph->nodes.count;
		if (parent != NO_NODE)
			node.next_sibling =
				TAKE_OR(graph->nodes.items[parent].first_child, (uint32_t)at);
		hash_set_index(&graph->index, key, at);
		vec_push(&graph->nodes, node);
		graph->dead++;
	}

	struct node *node = &graph->nodes.items[at];

	graph->dead -= !node->samples;
	node->samples += weight.samples;
	node->period += weight.period;
	graph->dead += !node->samples;
	return node;
}

static uint32_t index_of(const struct graph *graph, const struct node *node)
{
	return (uint32_t)(node - graph->nodes.items);
}

uint32_t graph_add_root(struct graph *graph, uint64_t key, struct graph_weight weight)
{
	return index_of(graph, add(graph, NO_NODE, NODE_ROOT, key, weight));
}

uint32_t graph_add_command(struct graph *graph, uint32_t parent, const char *comm,
			   struct graph_weight weight)
{
	struct node *node = add(graph, parent, NODE_COMMAND, hash_string(0, comm), weight);

	memcpy(node->comm, comm, COMM_SIZE);
	return index_of(graph, node);
}

uint32_t graph_add_cut(struct graph *graph, uint32_t parent, struct graph_weight weight)
{
	return index_of(graph, add(graph, parent, NODE_CUT, 0, weight));
}

uint32_t graph_add_path(struct graph *graph, uint32_t parent, struct function *const *first,
			size_t count, int step, struct graph_weight weight)
{
	for (ptrdiff_t at = 0; count--; at += step) {
		struct node *node =
			add(graph, parent, NODE_FUNCTION, first[at] ? first[at]->key : 0, weight);

		node->function = first[at];
		parent = index_of(graph, node);
	}
	return parent;
}

void graph_end_path(struct graph *graph, uint32_t node, struct graph_weight weight)
{
	graph->nodes.items[node].self_samples += weight.samples;
	graph->nodes.items[node].self_period += weight.period;
}

uint32_t graph_find(const struct graph *graph, uint64_t key)
{
	size_t at = hash_get_index(&graph->index, key);

	return at != HASH_NO_INDEX && graph->nodes.items[at].samples ? (uint32_t)at : NO_NODE;
}

uint32_t graph_find_root(const struct graph *graph, uint64_t key)
{
	return graph_find(graph, key_under(0, NODE_ROOT, key));
}

static int compare_weights(const void *left, const void *right, void *nodes)
{
	const struct node *a = (struct node *)nodes + *(const uint32_t *)left;
	const struct node *b = (struct node *)nodes + *(const uint32_t *)right;

	return a->period != b->period ? COMPARE(b->period, a->period) : COMPARE(a->key, b->key);
}

void graph_children(const struct graph *graph, uint32_t parent, node_vec *children)
{
	const struct node *nodes = graph->nodes.items;

	children->count = 0;
	for (uint32_t child = nodes[parent].first_child; child != NO_NODE;
	     child = nodes[child].next_sibling)
		if (nodes[child].samples)
			vec_push(children, child);
	if (children->count > 1)
		qsort_r(children->items, children->count, sizeof(uint32_t), compare_weights,
			graph->nodes.items);
}
