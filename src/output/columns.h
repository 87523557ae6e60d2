/*
 * What rows can be grouped by, and how a row's keys, cost and advice are spelled, as text and in
 * JSON. Whatever takes a row needs the profile's lock.
 */
#pragma once

#include <jansson.h>

#include "output/line.h"
#include "profile/tally.h"

struct column {
	const char *name;  /* in --sort, JSON and CSV */
	const char *alias; /* perf's name for it */
	const char *title;
	const char *noun; /* as in "by process" */
	enum field field;
	int widest; /* on the screen, unless it is the last */
	/* Clean text for people, and the value for programs if that is not the same. */
	char *(*describe)(const struct row *row);
	json_t *(*value)(const struct row *row);
};

typedef VEC(const struct column *) column_vec;

const struct column *column_of(enum field field);
json_t *column_value(const struct column *column, const struct row *row);
/* A comma list of names, in any letter case. */
struct error *columns_parse(const char *text, column_vec *chosen);
unsigned columns_fields(const column_vec *chosen);

/* For a row by own code: what is before its arrow, and after. */
void row_set_own_parts(const struct row *row, json_t *object);

enum role row_role(const struct row *row);
/* Settles which functions need more than their short names. Call it before describing any. */
void rows_prepare_names(struct row *const *rows, size_t count);

/* "CPU%" and a figure where periods are CPU time, otherwise the mean latency or events a second. */
const char *cost_title(const struct tally *tally);
const char *cost_text(char buffer[static 16], const struct tally *tally, const struct row *row);
const char *state_name(enum state state);
/* "997 Hz" or "every 1000". The caller frees it. */
char *rate_text(const struct profile_event *event);
/* A sentence of clean text on why the row has no better name, or misleads; or NULL. */
char *row_advice(const struct tally *tally, const struct row *row);
