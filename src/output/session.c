#include "output/session.h"

struct query session_query(const struct session *session, unsigned event)
{
	const struct style *style = session->style;
	const struct name_filter *names = &style->names;
	bool has_names = names->comms.count || names->objects.count || names->symbols.count ||
			 names->pids.count || names->tids.count || names->cpus.count;

	return (struct query){
		.event = event,
		.until = NEVER,
		.fields = columns_fields(&style->columns),
		.hide_kernel = style->hide_kernel,
		.hide_user = style->hide_user,
		.with_idle_waits = style->idle_waits,
		.names = has_names ? names : NULL,
	};
}

bool session_counts_children(const struct session *session, unsigned event, unsigned fields)
{
	return session->profile->events.items[event].stacks.mode &&
	       session->style->children != CHILDREN_NOT && fields & CODE_FIELDS &&
	       !(fields & FIELD(OWN));
}

bool session_puts_children_first(const struct session *session, const struct tally *tally)
{
	return session->style->children == CHILDREN_FIRST && tally->query.children;
}

static void note_unattached(string_vec *notes, size_t count, const char *remedy)
{
	if (count)
		vec_push(notes,
			 xasprintf("%zu thread%s of the target %s not sampled; %s", count,
				   count == 1 ? "" : "s", count == 1 ? "is" : "are", remedy));
}

const char *session_fallback(const struct session *session, unsigned event)
{
	return event == 0 ? session->fallback : NULL;
}

void session_notes(const struct session *session, unsigned event, string_vec *notes)
{
	if (session_fallback(session, event))
		vec_push(notes, xstrdup(session_fallback(session, event)));
	session_limits(session, event, notes);
}

void session_limits(const struct session *session, unsigned event, string_vec *notes)
{
	const struct profile_event *sampled = &session->profile->events.items[event];
	const char *limit = machine_limit(session->machine);
	struct unattached unattached = monitor_status(session->monitor)->unattached;

	for (size_t i = 0; session->recording && i < session->recording->notes.count; i++)
		vec_push(notes, xstrdup(session->recording->notes.items[i]));
	if (limit)
		vec_push(notes, xasprintf("%s; for all: %s", limit, MACHINE_LIFT_LIMIT));
	if (sampled->rate_lowered)
		vec_push(notes, xstrdup("the rate is at the kernel's limit, "
					"kernel.perf_event_max_sample_rate"));
	if (sampled->stacks.is_lowered)
		vec_push(notes,
			 xasprintf("only %u KiB of each stack fit the rings; raise ulimit -l",
				   sampled->stacks.copy_size >> 10));
	note_unattached(notes, unattached.refused, WITH_PRIVILEGE_REMEDY("", "PERFMON"));
	note_unattached(notes, unattached.without_descriptors, "raise ulimit -n");
	if (file_ran_short())
		vec_push(notes, xstrdup("names may be missing: " FILE_SHORTAGE));
}

void session_limit_rows(const struct session *session, const struct figures *figures, row_vec *rows)
{
	const struct style *style = session->style;
	const struct tally *tally = figures->main;
	bool by_children = session_puts_children_first(session, tally);
	size_t kept = 0;

	if (!style->most_rows && style->percent_limit <= 0)
		return;
	for (size_t i = 0; i < rows->count && (!style->most_rows || kept < style->most_rows); i++) {
		struct row *row = rows->items[i];
		double share = tally_share(tally, by_children ? row->total_period : row->period);

		if (figures->comparison.baseline)
			share = MAX(share,
				    comparison_of_row(&figures->comparison, row).share_before);
		if (share >= style->percent_limit)
			rows->items[kept++] = row;
	}
	rows->count = kept;
}
