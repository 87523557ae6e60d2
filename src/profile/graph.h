/*
 * Call trees, in which each node is a function under one line of callers or callees. A tally keeps
 * one up beside its rows. A node without samples is dead: what it points at may be gone.
 */
#pragma once

#include "profile/path.h"

#define NO_NODE UINT32_MAX

enum node_kind {
	NODE_ROOT,
	NODE_COMMAND,
	NODE_CUT, /* stands for the frames that a walk did not reach */
	NODE_FUNCTION,
};

struct node {
	uint64_t key; /* of the whole path to it, so it is the same in any graph */
	uint32_t parent, first_child, next_sibling;
	enum node_kind kind;
	union {
		struct function *function; /* NULL while its symbols load */
		char comm[COMM_SIZE];
	};
	uint64_t samples, period;	    /* with all below it */
	uint64_t self_samples, self_period; /* of the paths that end here */
};

/* A zeroed one is empty. */
struct graph {
	VEC(struct node) nodes;
	struct hash index;
	size_t dead;
};

/* What is added; or, as two's complements, taken away. */
struct graph_weight {
	uint64_t samples, period;
};

typedef VEC(uint32_t) node_vec;

void graph_deinit(struct graph *graph);

/* Each adds the weight to the node, which is made if it is new, and returns it. */
uint32_t graph_add_root(struct graph *graph, uint64_t key, struct graph_weight weight);
uint32_t graph_add_command(struct graph *graph, uint32_t parent, const char *comm,
			   struct graph_weight weight);
uint32_t graph_add_cut(struct graph *graph, uint32_t parent, struct graph_weight weight);
/* `count` functions, from `first` on, in steps of 1 or -1. */
uint32_t graph_add_path(struct graph *graph, uint32_t parent, struct function *const *first,
			size_t count, int step, struct graph_weight weight);
void graph_end_path(struct graph *graph, uint32_t node, struct graph_weight weight);

/* NO_NODE if there is none, or it is dead. */
uint32_t graph_find(const struct graph *graph, uint64_t key);
uint32_t graph_find_root(const struct graph *graph, uint64_t key);
/* Replaces the list with the living children, the heaviest first. */
void graph_children(const struct graph *graph, uint32_t parent, node_vec *children);
