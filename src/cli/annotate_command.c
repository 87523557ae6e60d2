/* symtop annotate: one function's instructions, as text or JSON. */
#include "cli/run.h"

#include "base/text.h"
#include "output/annotate_report.h"

#define SUGGESTIONS 3

typedef VEC(struct annotation *) annotation_vec;

static void wait_until_finished(struct run *run)
{
	for (bool finished = false; !finished && run_wait(run);) {
		profile_lock(run->session.profile);
		finished = monitor_status(run->session.monitor)->finished;
		profile_unlock(run->session.profile);
	}
}

static struct error *explain_none(const char *symbol, const row_vec *rows)
{
	AUTO_FREE char *names = xstrdup("");
	size_t listed = 0;

	/* First those whose names hold the text, or else the hottest. */
	for (int pass = 0; pass < 2 && !listed; pass++) {
		vec_foreach(row, rows) {
			const char *name =
				(*row)->function ? function_shown_name((*row)->function) : NULL;

			if (name && listed < SUGGESTIONS && (pass || strcasestr(name, symbol)))
				REPLACE(names,
					xasprintf("%s%s %s", names, listed++ ? "," : "", name));
		}
	}
	if (!listed)
		return error_create(
			"there were no samples at all; sample for longer, or a busier target");
	return error_create("no samples in a function named '%s'; some that have any:%s", symbol,
			    names);
}

/* Needs the lock. Annotates every sampled function of that name, the hottest first. */
static struct error *find_functions(struct run *run, annotation_vec *annotations)
{
	struct profile *profile = run->session.profile;
	struct query query = session_query(&run->session, 0);
	AUTO_FREE char *copy = xstrdup(run->options->symbol);
	const char *symbol = text_trim(copy);
	struct tally tally = { 0 };
	row_vec rows = { 0 };

	tally_update(&tally, profile, &profile->history.slices, &query);
	tally_sort(&tally, &rows);
	rows_prepare_names(rows.items, rows.count);
	vec_foreach(row, &rows) {
		struct subject subject;

		if (!(*row)->function || !function_is_called((*row)->function, symbol))
			continue;
		subject_from_function(&subject, (*row)->function);
		vec_push(annotations, annotation_create(profile, &subject, &tally.slices,
							&profile->history.slices, &query));
	}

	struct error *error = annotations->count ? NULL : explain_none(symbol, &rows);

	vec_deinit(&rows);
	tally_deinit(&tally, profile);
	return error;
}

static void load(struct annotation *annotation, const struct style *style)
{
	annotation_read_code(annotation);
	if (annotation->code_problem || style->annotate_mode == ANNOTATE_PLAIN)
		return;

	struct debug_job *job = debug_job_create(annotation, &style->source_directories);

	job->job.run(&job->job);
	annotation_set_debug(annotation, job);
	job->job.destroy(&job->job);
}

static void print(struct run *run, FILE *out, void *context)
{
	const annotation_vec *annotations = context;
	struct query query = session_query(&run->session, 0);

	vec_foreach(annotation, annotations) {
		if (annotation != annotations->items && run->options->style.format == FORMAT_TEXT)
			fputc('\n', out);
		annotation_update(*annotation, &run->session.profile->history.slices, &query);
		annotate_report_print(&run->session, *annotation, out);
		annotation_destroy(*annotation);
	}
}

struct error *annotate_command(struct run *run, struct options *options)
{
	annotation_vec annotations = { 0 };

	TRY(run_init(run, options, FIELD(OFFSET)));
	wait_until_finished(run);
	if (run->output_closed)
		return NULL;
	profile_lock(run->session.profile);

	struct error *error = find_functions(run, &annotations);

	profile_unlock(run->session.profile);
	vec_foreach(annotation, &annotations)
		load(*annotation, &options->style);
	if (!error)
		error = run_print(run, print, &annotations);
	vec_deinit(&annotations);
	return error;
}
