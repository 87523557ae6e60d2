/*
 * A tally is a group-by over a window of slices: every view and report is one. It is an exact
 * sum, kept up by adding the slices that have entered the window and taking away those that left.
 *
 * For the reader, under the profile's lock. What a row points at lasts until the next update.
 */
#pragma once

#include "profile/profile.h"

enum field {
	FIELD_COMM,
	FIELD_PROCESS,
	FIELD_THREAD,
	FIELD_CPU,
	FIELD_CGROUP,
	FIELD_OBJECT,
	FIELD_SYMBOL,
	FIELD_LINE,   /* where there is none, the function */
	FIELD_OFFSET, /* with the object that it was sampled in, which may be a twin */
	FIELD_COUNT,
};

#define FIELD(name) (1u << FIELD_##name)
#define TASK_FIELDS (FIELD(COMM) | FIELD(PROCESS) | FIELD(THREAD))

/* A value for each of some fields. It refers to nothing, so it may be kept for any time. */
struct identity {
	unsigned fields;
	uint64_t values[FIELD_COUNT];
};

/* Names from the command line. An empty list allows all. */
struct name_filter {
	string_vec comms, objects, symbols;
};

struct row;

/* Judges samples by the row that they would be in if they were grouped by `fields`. */
struct row_filter {
	unsigned fields;
	uint64_t version; /* differs whenever its verdicts may */
	bool (*accepts)(const struct row_filter *filter, const struct row *row);
	const struct row_filter *next;
};

struct query {
	unsigned event;
	uint64_t from, until; /* a slice belongs to the window if its middle does */
	unsigned fields;      /* to group by */

	/* These narrow what the shares are shares of. */
	struct identity zoom;
	bool hide_kernel, hide_user;
	/* These only leave rows out, as in perf. */
	const struct name_filter *names;
	const struct row_filter *filters;
};

struct row {
	struct identity identity;
	uint64_t key; /* a hash of the identity */
	uint64_t samples, period;

	/* Those that the fields determine; otherwise NULL or zero. */
	struct object *object;
	struct function *function; /* also NULL while its symbols load */
	const char *line;
	struct process *process;
	struct cgroup *cgroup;
	char comm[COMM_SIZE]; /* for a thread, the latest */
	pid_t tid;
	unsigned cpu;
	struct object *sampled_object;
	uint64_t offset;

	size_t processes; /* after tally_count_processes() */
};

struct tally {
	struct query query;
	VEC(struct row) rows; /* in no order */
	struct totals totals;
	bool is_clock;	       /* periods are nanoseconds */
	unsigned lacks;	       /* enum detail */
	uint64_t samples;      /* in the rows */
	uint64_t hidden, idle; /* samples that are not */
	uint64_t period;       /* 100% */
	uint64_t kernel_period, idle_period;

	slice_vec slices;
	struct hash index;
	struct hash verdicts; /* of the filters, which stay as they were while slices are held */
	uint64_t filters_version;
	uint64_t renames;
	bool saw_loading;
};

typedef VEC(struct row *) row_vec;

/* A zeroed tally is an empty one. */
void tally_update(struct tally *tally, struct profile *profile, const slice_vec *slices,
		  const struct query *wanted);
void tally_deinit(struct tally *tally, struct profile *profile);

/* The row with that key, or NULL. */
const struct row *tally_find(const struct tally *tally, uint64_t key);
/* Replaces `rows` with the tally's, the heaviest first. */
void tally_sort(const struct tally *tally, row_vec *rows);
int row_compare(const struct row *a, const struct row *b);
void tally_count_processes(struct tally *tally);

/* Percent. */
double tally_share(const struct tally *tally, uint64_t period);
/* Whether periods can be turned into CPU time; if so, into percent of one CPU. */
bool tally_knows_cpu(const struct tally *tally);
double tally_cpu(const struct tally *tally, uint64_t period);
/* Events a second, scaled if the event had to share its counter. */
double tally_rate(const struct tally *tally, uint64_t period);

/* Adds the values of those fields, and of the fields that they imply. */
void identity_merge(struct identity *identity, const struct identity *other, unsigned fields);
/* The details that a query with these fields cannot do without. */
unsigned fields_details(unsigned fields);
