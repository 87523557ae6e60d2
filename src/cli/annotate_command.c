/* symtop annotate: one function's instructions, as text or JSON. */
#include "cli/run.h"

#include "base/text.h"
#include "output/annotate_report.h"

#define SUGGESTIONS 3

typedef VEC(struct annotation *) annotation_vec;

static char *list_names(const row_vec *rows)
{
	char *names = NULL;

	for (size_t i = 0; i < MIN(rows->count, SUGGESTIONS); i++)
		text_join(&names, ", ", function_shown_name(rows->items[i]->function));
	return names;
}

/* Keeps the rows of that very name, or else the only one whose name holds it. */
static struct error *choose_rows(row_vec *rows, const char *symbol)
{
	row_vec named = { 0 }, exact = { 0 }, alike = { 0 };
	struct error *error = NULL;

	vec_foreach(row, rows) {
		if (!(*row)->function)
			continue;
		vec_push(&named, *row);
		if (function_is_called((*row)->function, symbol))
			vec_push(&exact, *row);
		if (strcasestr(function_shown_name((*row)->function), symbol))
			vec_push(&alike, *row);
	}

	const row_vec *chosen = exact.count ? &exact : &alike;
	AUTO_FREE char *names = list_names(alike.count ? &alike : &named);

	if (!named.count)
		error = error_create(
			"there were no samples at all; sample for longer, or a busier target");
	else if (!chosen->count)
		error = error_create("no samples in a function named '%s'; the hottest are %s",
				     symbol, names);
	else if (!exact.count && alike.count > 1)
		error = error_create(
			"several functions have '%s' in their names; give one, such as %s", symbol,
			names);
	vec_splice(rows, 0, rows->count, chosen->items, error ? 0 : chosen->count);
	vec_deinit(&named);
	vec_deinit(&exact);
	vec_deinit(&alike);
	return error;
}

/* Needs the lock. Annotates every sampled function of that name, the hottest first. */
static struct error *find_functions(struct run *run, annotation_vec *annotations)
{
	struct profile *profile = run->session.profile;
	struct query query = session_query(&run->session, run->session.first_event);
	AUTO_FREE char *copy = xstrdup(run->options->symbol);
	const char *symbol = text_trim(copy);
	struct tally tally = { 0 };
	row_vec rows = { 0 };

	tally_update(&tally, profile, &profile->history.slices, &query);
	tally_sort(&tally, &rows);
	rows_prepare_names(rows.items, rows.count);

	struct error *error = choose_rows(&rows, symbol);

	vec_foreach(row, &rows) {
		struct subject subject;

		subject_from_function(&subject, (*row)->function);
		vec_push(annotations, annotation_create(profile, &subject, &tally.slices,
							&profile->history.slices, &query));
	}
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
	struct query query = session_query(&run->session, run->session.first_event);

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
	run_wait_until_finished(run);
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
