/* What the options about recordings and memory accesses mean. */
#include "cli/option_values.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/text.h"

#define READERS (COMMAND_REPORT | COMMAND_ANNOTATE)
#define USUAL_FILE "perf.data"
#define LATEST_SECONDS 9e9

/* A double has too few digits for the nanoseconds of a clock that has run for months. */
static bool parse_moment(char *text, struct moment *moment)
{
	double seconds, fraction = 0;

	text = text_trim(text);
	if (!*text)
		return true;
	if (text_ends_with(text, "%")) {
		moment->kind = MOMENT_PERCENT;
		return option_parse_real(text, &moment->percent, "%") && moment->percent >= 0 &&
		       moment->percent <= 100;
	}
	if (!option_parse_real(text, &seconds, "s") || seconds < 0 || seconds > LATEST_SECONDS ||
	    text[strspn(text, "+0123456789. sS")])
		return false;
	if (strchr(text, '.'))
		fraction = strtod(strchr(text, '.'), NULL);
	moment->kind = *text == '+' ? MOMENT_OFFSET : MOMENT_STAMP;
	moment->time =
		strtoull(text, NULL, 10) * SECOND + (uint64_t)llround(fraction * (double)SECOND);
	return true;
}

/* perf's 10%/2 is the second tenth. */
static bool parse_part(char *size, const char *number, struct file_options *files)
{
	uint64_t which;

	if (!parse_moment(size, &files->from) || files->from.kind != MOMENT_PERCENT ||
	    !parse_unsigned(number, &which) || !which)
		return false;
	files->until = files->from;
	files->from.percent *= (double)(which - 1);
	files->until.percent *= (double)which;
	return files->until.percent <= 100;
}

static struct error *set_time(struct options *options, const char *text)
{
	struct file_options *files = &options->files;
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = copy, *first = strsep(&rest, strchr(text, '%') ? ",-/" : ",");

	files->from = files->until = (struct moment){ 0 };
	if (rest && (strchr(text, '/') ? parse_part(first, rest, files)
				       : parse_moment(first, &files->from) &&
						 parse_moment(rest, &files->until)))
		return NULL;
	return error_usage(
		"--time takes one span: START,END in seconds, such as 2.5,4 or 10, or in "
		"percent, such as 0%%-10%%; not '%s'",
		text);
}

static struct error *set_symfs(struct options *options, const char *path)
{
	struct stat status;

	options->files.symfs = path;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode)
		       ? NULL
		       : error_create("--symfs: '%s' is not a directory", path);
}

static struct error *set_events(struct options *options, const char *list)
{
	AUTO_FREE char *copy = xstrdup(list);

	for (char *rest = copy, *name; (name = event_take_item(&rest));)
		if (*text_trim(name))
			vec_push(&options->files.events, xstrdup(text_trim(name)));
	return options->files.events.count ? NULL : error_usage("-e needs a value");
}

static struct error *set_pids(struct options *options, const char *list)
{
	return option_parse_ids("--pid", list, &options->style.names.pids);
}

static struct error *set_tids(struct options *options, const char *list)
{
	return option_parse_ids("--tid", list, &options->style.names.tids);
}

static struct error *set_cpus(struct options *options, const char *list)
{
	return option_parse_cpus("-C", list, &options->style.names.cpus);
}

SETTER(set_input, files.input, argument)
SETTER(set_output, files.output, argument)
SETTER(set_memory, memory, true)

/* clang-format off */
const struct option_spec file_option_specs[] = {
	{ "mem", 0, NULL, COMMAND_MONITOR | COMMAND_RECORD, set_memory, "sample loads and stores, with their data" },
	{ "mem", 0, NULL, COMMAND_REPORT, set_memory, "memory accesses, weighed by their latency" },
	{ "output", 'o', "FILE", COMMAND_RECORD, set_output, "where to write (perf.data); - is a pipe" },
	{ "input", 'i', "FILE", COMMAND_REPORT, set_input, "what to read (perf.data); - is a pipe" },
	{ "input", 'i', "FILE", COMMAND_ANNOTATE, set_input, "a recording to read, in place of sampling" },
	{ "event", 'e', "EVENTS", COMMAND_REPORT, set_events, "only these of its events" },
	{ "pid", 0, "PIDS", COMMAND_REPORT, set_pids, "only the rows of these processes" },
	{ "tid", 0, "TIDS", COMMAND_REPORT, set_tids, "only the rows of these threads" },
	{ "cpu", 'C', "CPUS", COMMAND_REPORT, set_cpus, "only the rows of these CPUs" },
	{ "time", 0, "START,END", READERS, set_time, "only this part, in seconds or percent" },
	{ "symfs", 0, "DIR", READERS, set_symfs, "where the recorded machine's files are" },
	{ NULL, 0, NULL, 0, NULL, NULL },
};
/* clang-format on */

/* As in perf record, every hit of a tracepoint is kept unless a rate is given. */
static void complete_record(struct options *options)
{
	if (!options->files.output)
		options->files.output = USUAL_FILE;
	vec_foreach(event, &options->events)
		if (event->attr.type == PERF_TYPE_TRACEPOINT && !event->frequency &&
		    !event->period && !options->rate.frequency && !options->rate.period)
			event->period = 1;
}

/* Under ssh or a job runner, standard input is a pipe that nothing will come from. */
static const char *choose_input(void)
{
	struct stat status;

	if (fstat(STDIN_FILENO, &status) < 0 || !S_ISFIFO(status.st_mode))
		return USUAL_FILE;
	if (access(USUAL_FILE, F_OK) < 0)
		return "-";
	fputs("symtop: reading " USUAL_FILE ", not the pipe; -i - reads that\n", stderr);
	return USUAL_FILE;
}

struct error *file_options_complete(struct options *options)
{
	struct file_options *files = &options->files;
	bool samples = options->launch || options->duration || options_have_target(options) ||
		       options->events.count;

	if (options->command == COMMAND_RECORD)
		complete_record(options);
	if (options->command == COMMAND_REPORT && options->launch)
		return error_usage("report runs no command; symtop record does");
	if (options->command == COMMAND_REPORT && !files->input)
		files->input = choose_input();
	if (options->command == COMMAND_ANNOTATE && !samples && !files->input &&
	    access(USUAL_FILE, F_OK) == 0)
		files->input = USUAL_FILE;
	if (files->input && samples)
		return error_usage("-i reads a recording, so it takes no event, target, command or "
				   "--duration");
	if (!files->input && (files->symfs || files->from.kind || files->until.kind))
		return error_usage("--symfs and --time are for a recording; give it with -i");
	options->memory |= (columns_fields(&options->style.columns) & MEMORY_FIELDS) != 0;
	return NULL;
}
