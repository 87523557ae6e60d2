/* Opens a recording as the options say, with a line of progress if that takes long. */
#include "cli/run.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"

#define PROGRESS_AFTER (300 * MILLISECOND)
#define PROGRESS_PERIOD (100 * MILLISECOND)

static uint64_t next_progress;
static bool shows_progress;

static void show_progress(const char *step, double done)
{
	uint64_t now = clock_now();

	if (now < next_progress)
		return;
	shows_progress = next_progress && isatty(STDERR_FILENO);
	next_progress = now + (next_progress ? PROGRESS_PERIOD : PROGRESS_AFTER);
	if (shows_progress)
		fprintf(stderr, "\rsymtop: %-8s %3.0f%%", step, 100 * done);
}

void opened_file_end_progress(void)
{
	if (TAKE_OR(shows_progress, false))
		fprintf(stderr, "\r%22s\r", "");
}

static uint64_t time_of(struct moment moment, const struct recording *recording, bool relative,
			uint64_t otherwise)
{
	uint64_t length = recording->end - recording->start;

	if (moment.kind == MOMENT_PERCENT)
		return recording->start + (uint64_t)((double)length * moment.percent / 100);
	if (moment.kind == MOMENT_OPEN)
		return otherwise;
	return moment.time + (relative || moment.kind == MOMENT_OFFSET ? recording->start : 0);
}

/* As in perf, times are on the recording's clock; unless none can be. */
static struct error *choose_span(struct opened_file *file, const struct file_options *options)
{
	const struct recording *recording = &file->recording;
	bool relative = MAX(options->from.time, options->until.time) < recording->start;
	uint64_t until = time_of(options->until, recording, relative, recording->end);

	file->setting.span = (struct range){
		MAX(time_of(options->from, recording, relative, 0), recording->start),
		MIN(until + (options->until.kind != MOMENT_PERCENT), recording->end),
	};
	if (!recording->timed && (options->from.kind || options->until.kind))
		return error_create("%s has no times, so --time cannot be used", recording->name);
	if (file->setting.span.start < file->setting.span.end)
		return NULL;
	return error_create("--time leaves nothing of %s, which lasts %.3f s from %.6f",
			    recording->name, clock_seconds(recording->end - recording->start),
			    clock_seconds(recording->start));
}

static void let_pass(int signal)
{
	(void)signal;
}

struct error *opened_file_init(struct opened_file *file, const char *path,
			       const struct options *options)
{
	const struct style *style = &options->style;
	bool on_screen = style->format == FORMAT_SCREEN;
	bool hides_stacks =
		options->command == COMMAND_ANNOTATE ||
		(style->children == CHILDREN_NOT && !format_is_of_stacks(style->format) &&
		 (style->call_graph.hidden || style->format != FORMAT_TEXT) &&
		 !(columns_fields(&style->columns) & FIELD(OWN)));
	struct sigaction before;

	file->setting = (struct replay_setting){
		.recording = &file->recording,
		.root = options->files.symfs ? open(options->files.symfs, O_PATH | O_CLOEXEC) : -1,
		.events = &options->files.events,
		.in_steps = on_screen,
		.with_stacks = on_screen || !hides_stacks,
		.with_data = on_screen || options->memory,
		.as_memory = options->memory,
		.progress = show_progress,
	};
	/* The first Ctrl-C is for the recorder at the other end of a pipe. */
	sigaction(SIGINT,
		  strcmp(path, "-") == 0
			  ? &(struct sigaction){ .sa_handler = let_pass,
						 .sa_flags = (int)(SA_RESTART | SA_RESETHAND) }
			  : NULL,
		  &before);

	struct error *error = recording_init(&file->recording, path, show_progress);

	sigaction(SIGINT, &before, NULL);
	return error ? error : choose_span(file, &options->files);
}

void opened_file_deinit(struct opened_file *file)
{
	opened_file_end_progress();
	if (file->setting.recording)
		cleanup_close(&file->setting.root);
	recording_deinit(&file->recording);
}

struct error *opened_file_check(const struct session *session, const struct options *options)
{
	const struct style *style = session->style;
	bool stacks = false, addresses = false;

	vec_foreach(event, &session->profile->events) {
		stacks |= event->stacks.mode;
		addresses |= event->memory.addresses;
	}
	if (!stacks &&
	    (format_is_of_stacks(style->format) || columns_fields(&style->columns) & FIELD(OWN)))
		return error_create("%s has no call stacks; record with -g",
				    session->recording->name);
	if (!addresses && options->memory)
		return error_create("%s has no memory accesses; record with --mem",
				    session->recording->name);
	return NULL;
}
