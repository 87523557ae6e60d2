/*
 * Metrics and their sets, as data. The header, the columns and stat all read these tables; how a
 * metric is made from events on each CPU is in models.c.
 */
#pragma once

#include "base/error.h"

enum metric_unit {
	UNIT_NUMBER,
	UNIT_PERCENT, /* of something else; its formula gives a fraction */
	UNIT_SLOTS,   /* percent of the pipeline's slots: a node of the top-down tree */
	UNIT_CYCLES,  /* percent of cycles: a node below level 2 */
	UNIT_RATE,    /* those of several kinds of core add up */
};

struct metric {
	const char *name;  /* in options and JSON, and its formula's name */
	const char *sets;  /* the names of those that it is in, between spaces */
	const char *title; /* of its column; NULL if it is not given for each function */
	enum metric_unit unit;
	const char *words; /* that follow its value */
	double notable;	   /* values much below this need no exact figure */

	/* For the top-down tree. */
	const char *parent;
	const char *meaning; /* a sentence, for when it is the bottleneck; NULL if it cannot be */
};

struct metric_set {
	const char *name, *help;
};

typedef VEC(const struct metric *) metric_vec;

/* Both end with a NULL name. A parent comes before its children. */
extern const struct metric metrics[];
extern const struct metric_set metric_sets[];

/* In any letter case; NULL if there is none. */
const struct metric *metric_find(const char *name);
const struct metric_set *metric_set_find(const char *name);
/* Appends the metrics of a set, or one metric, unless they are there. */
struct error *metrics_add_named(metric_vec *chosen, const char *name);

bool metric_is_topdown(const struct metric *metric);
bool metric_is_percent(const struct metric *metric);
/* 0 for the top of the tree, and for what is not in it. */
int metric_depth(const struct metric *metric);
/* "0.84" or "14.2%". The buffer is returned. */
const char *metric_text(char buffer[static 16], const struct metric *metric, double value);
