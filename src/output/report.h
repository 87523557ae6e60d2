/* A query's answer in any format. Needs the profile's lock, so `out` should be a memory stream. */
#pragma once

#include "output/formats.h"
#include "output/session.h"

/* `elapsed` is the time from the start to the report's end. Only the `first` CSV has a heading. */
void report_print(const struct session *session, const slice_vec *slices,
		  const struct query *wanted, uint64_t elapsed, bool first, FILE *out);
/* Appends what a text report would say of its unnamed rows, for formats with no place for it. */
void report_list_advice(const struct session *session, const slice_vec *slices,
			const struct query *query, string_vec *notes);

/* What a tally covers, as an object or as comment lines. */
json_t *report_summary(const struct session *session, const struct tally *tally);
void report_print_summary(const struct session *session, const struct tally *tally, FILE *out);
