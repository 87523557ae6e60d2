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
		.names = has_names ? names : NULL,
	};
}

bool session_counts_children(const struct session *session, unsigned event, unsigned fields)
{
	return session->profile->events.items[event].stacks.mode &&
	       session->style->children != CHILDREN_NOT && fields & CODE_FIELDS &&
	       !(fields & FIELD(OWN));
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
		vec_push(notes, xasprintf("the rate is at the kernel's limit, "
					  "kernel.perf_event_max_sample_rate"));
	if (sampled->stacks.is_lowered)
		vec_push(notes,
			 xasprintf("only %u KiB of each stack fit the rings; raise ulimit -l",
				   sampled->stacks.copy_size >> 10));
	note_unattached(notes, unattached.refused, "run symtop with sudo");
	note_unattached(notes, unattached.without_descriptors, "raise ulimit -n");
}

bool session_shows_row(const struct session *session, const struct tally *tally,
		       const struct row *row, size_t rank)
{
	const struct style *style = session->style;

	return (!style->most_rows || rank < style->most_rows) &&
	       tally_share(tally, style->children == CHILDREN_FIRST && tally->query.children
					  ? row->total_period
					  : row->period) >= style->percent_limit;
}
