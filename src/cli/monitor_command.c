/* symtop and symtop report: a profile on the screen or as reports. */
#include "cli/run.h"

#include "output/report.h"
#include "ui/app.h"

struct reporter {
	bool once; /* one report at the end, not one for each interval */
	bool finished;
	uint64_t start, printed_until;
	size_t printed;
	string_vec advice; /* for standard error, once the lock has been let go */
};

static void print_interval(struct run *run, struct reporter *reporter, uint64_t until, FILE *out)
{
	struct profile *profile = run->session.profile;

	for (unsigned event = 0; event < profile->events.count; event++) {
		struct query query = session_query(&run->session, event);

		/* In text, the columns of the other tables say all that it was sampled for. */
		if (profile->events.items[event].event.for_metric &&
		    run->options->style.format == FORMAT_TEXT)
			continue;
		if (format_is_of_stacks(run->options->style.format) &&
		    event != run->session.first_event)
			continue;
		query.from = reporter->printed_until;
		query.until = until;
		report_print(&run->session, &profile->history.slices, &query,
			     until - reporter->start, !reporter->printed++, out);
		if (format_is_of_stacks(run->options->style.format))
			report_list_advice(&run->session, &profile->history.slices, &query,
					   &reporter->advice);
	}
	reporter->printed_until = until;
}

static void print_news(struct run *run, FILE *out, void *context)
{
	const struct monitor_status *status = monitor_status(run->session.monitor);
	struct history *history = &run->session.profile->history;
	struct reporter *reporter = context;

	reporter->finished = status->finished;
	reporter->start = status->started;
	if (reporter->once && !status->finished)
		return;
	/* If the reader was slow, each interval still gets its own report. */
	for (size_t i = 0; !reporter->once && i < history->slices.count; i++) {
		uint64_t end = history->slices.items[i]->end;

		if (end > reporter->printed_until && end < status->refreshed &&
		    (end - reporter->start) % run->options->delay == 0)
			print_interval(run, reporter, end, out);
	}
	if (status->refreshed > reporter->printed_until)
		print_interval(run, reporter, status->refreshed, out);
	history_forget(history, reporter->printed_until);
}

static struct error *print_reports(struct run *run)
{
	struct reporter reporter = { .once = options_print_once(run->options) };
	struct error *error = NULL;

	/* CSV and the formats of stacks have no place for them. */
	if (run->options->style.format >= FORMAT_CSV)
		run_print_notes(run);
	while (!error && !reporter.finished && run_wait(run))
		error = run_print(run, print_news, &reporter);
	for (size_t i = 0; i < reporter.advice.count && !run->output_closed; i++)
		fprintf(stderr, "symtop: %s\n", reporter.advice.items[i]);
	string_vec_deinit(&reporter.advice);
	return error;
}

static char *check_command(void *context)
{
	struct run *run = context;

	run_check(run);
	return launch_describe(&run->launch);
}

struct error *monitor_command(struct run *run, struct options *options)
{
	bool on_screen = options->style.format == FORMAT_SCREEN;

	if (on_screen)
		TRY(terminal_check());
	TRY(run_init(run, options, columns_fields(&options->style.columns)));
	return on_screen ? app_run(&run->session, run->signal_bell, check_command, run)
			 : print_reports(run);
}
