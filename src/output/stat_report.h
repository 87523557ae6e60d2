/* What stat has counted, as perf's text, as perf's CSV columns, or as JSON. */
#pragma once

#include "profile/stats.h"

struct stat_style {
	const char *separator; /* NULL unless it is CSV */
	bool json;
	bool plain_numbers; /* without commas between the thousands */
	bool repeated;	    /* with the spread of the runs */
	bool user_only;	    /* the kernel could not be counted */
	bool hide_idle;	    /* parts in which nothing ran are left out */
	bool interrupted;
	const char *target;  /* clean */
	const char *cgroups; /* clean, or NULL */
	string_vec notes;
};

/* `time` is the seconds from the start to an interval's end, or NAN for the whole. */
void stat_report_print(const struct stats *stats, const struct stat_style *style, double time,
		       bool first, FILE *out);

/* The name with what was done to it for lack of privilege. The caller frees it. */
char *stat_event_name(const struct stat_style *style, const struct event *event, const char *name);
bool stat_shows_event(const struct stats *stats, const struct stat_part *part, size_t index);
void stat_list_notes(const struct stats *stats, const struct stat_style *style, string_vec *notes);
/* stat_json.c */
void stat_json_print(const struct stats *stats, const struct stat_style *style,
		     const struct stat_part *part, double time, FILE *out);
