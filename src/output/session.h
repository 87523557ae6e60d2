/* What every view and report is about, and how the user has asked to see it. */
#pragma once

#include "output/annotated.h"
#include "output/call_graph.h"
#include "output/columns.h"
#include "output/figures.h"
#include "profile/monitor.h"

enum format {
	FORMAT_SCREEN,
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_FOLDED,
	FORMAT_SVG,
	FORMAT_PPROF,
};

/* The others print rows. */
static inline bool format_is_of_stacks(enum format format)
{
	return format >= FORMAT_FOLDED;
}

struct style {
	enum format format;
	column_vec columns;
	struct name_filter names;
	bool hide_kernel, hide_user;
	bool show_samples;
	bool no_counters;
	bool idle_waits;    /* count like the others */
	string_vec metrics; /* the names of sets and metrics */
	size_t most_rows;   /* 0 for all */
	double percent_limit;
	uint64_t window, window_of_waits; /* 0 for since the start */

	enum {
		CHILDREN_SHOWN,
		CHILDREN_FIRST,
		CHILDREN_NOT
	} children;
	bool inlined;
	struct call_graph_style call_graph;

	enum annotate_mode annotate_mode;
	enum syntax syntax;
	string_vec source_directories;
};

struct session {
	struct monitor *monitor;
	struct profile *profile;
	const struct machine *machine;
	const struct recording *recording; /* NULL on a live machine */
	const struct baseline *baseline;   /* or NULL */
	uint64_t delay;			   /* between refreshes */
	unsigned first_event;		   /* to show */
	const struct style *style;
	const char *target;	     /* in a few words of clean text */
	bool has_target;	     /* and is not of the whole machine */
	struct rate rate;	     /* as asked for */
	struct stack_setting stacks; /* likewise */
	const char *fallback; /* why the first event is not the one to be expected, or NULL */
};

/* A query for that event over all time, with the style's columns and filters. */
struct query session_query(const struct session *session, unsigned event);

/* Whether rows with those fields get a Children column. Needs the profile's lock. */
bool session_counts_children(const struct session *session, unsigned event, unsigned fields);
/* Whether --children applies to that tally. */
bool session_puts_children_first(const struct session *session, const struct tally *tally);
/* Why this event is sampled and not another, or NULL. */
const char *session_fallback(const struct session *session, unsigned event);
/* These need the profile's lock. They append what is not sampled, and that with the fallback. */
void session_limits(const struct session *session, unsigned event, string_vec *notes);
void session_notes(const struct session *session, unsigned event, string_vec *notes);

/* Leaves the rows that are within -E and --percent-limit. */
void session_limit_rows(const struct session *session, const struct figures *figures,
			row_vec *rows);
