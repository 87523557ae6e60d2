/* A gate for CI: how far counts and metrics may move from those of a saved run of stat. */
#pragma once

#include <jansson.h>

#include "output/stat_report.h"

struct gate_limit {
	char *name;	/* of an event or a metric, or "seconds" */
	double percent; /* by which it may grow; if negative, fall */
	bool fails;	/* rather than warns */
};

struct gate {
	const char *path;
	VEC(struct gate_limit) limits;
	json_t *baseline;
};

void gate_deinit(struct gate *gate);

/* A comma list of NAME=PERCENT. */
struct error *gate_add_limits(struct gate *gate, const char *option, const char *text, bool fails);
/* Reads the saved run, and fails unless it has every name, so that no run is wasted. */
struct error *gate_load(struct gate *gate, const struct stats *stats,
			const struct stat_style *style);
/* Prints a line for each limit that is passed, and fails if one of them says so. */
struct error *gate_check(const struct gate *gate, const struct stats *stats,
			 const struct stat_style *style, FILE *out);
