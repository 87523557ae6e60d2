/* What the options about events, targets, rows and annotations mean. */
#include "cli/option_values.h"

#include <math.h>
#include <pwd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"

#define SAMPLING (COMMAND_MONITOR | COMMAND_ANNOTATE | COMMAND_RECORD)
#define TABLES TABLE_COMMANDS
#define SHOWING (TABLES | COMMAND_ANNOTATE)
#define LIVE (SAMPLING | COMMAND_STAT)
#define ALL (LIVE | COMMAND_LIST | COMMAND_REPORT)
#define MOST_PAGES (1u << 18)
#define LONGEST_SECONDS 1e8

typedef struct error *item_function(struct options *options, const char *item);

static struct error *each_item(struct options *options, const char *option, const char *list,
			       item_function *apply)
{
	struct error *error = NULL;
	string_vec items = { 0 };

	parse_list(list, &items);
	if (!items.count)
		error = error_usage("%s needs a value", option);
	vec_foreach(item, &items)
		if (!error)
			error = apply(options, *item);
	string_vec_deinit(&items);
	return error;
}

static struct error *parse_seconds(const char *option, const char *text, uint64_t *time)
{
	double seconds;

	if (!option_parse_real(text, &seconds, "s") || seconds < 0.01 || seconds > LONGEST_SECONDS)
		return error_usage("%s takes seconds, from 0.01 up, such as 2 or 0.5; not '%s'",
				   option, text);
	*time = (uint64_t)llround(seconds * (double)SECOND);
	return NULL;
}

static struct error *set_events(struct options *options, const char *list)
{
	return event_parse_list(list, &options->events);
}

static struct error *add_metric(struct options *options, const char *name)
{
	metric_vec named = { 0 };

	TRY(metrics_add_named(&named, name));
	vec_deinit(&named);
	vec_push(&options->style.metrics, xstrdup(name));
	return NULL;
}

static struct error *set_metrics(struct options *options, const char *list)
{
	return each_item(options, "--metrics", list, add_metric);
}

static struct error *set_pinned(struct options *options, const char *list)
{
	return option_parse_cpus("--pin", list, &options->pinned_cpus);
}

static struct error *set_frequency(struct options *options, const char *text)
{
	if (option_is_word(text, "max"))
		options->rate.frequency = machine_max_frequency();
	else if (!parse_unsigned(text, &options->rate.frequency) || !options->rate.frequency)
		return error_usage("-F takes samples a second, 1 or more, or 'max'; not '%s'",
				   text);
	return NULL;
}

static struct error *set_period(struct options *options, const char *text)
{
	if (!parse_unsigned(text, &options->rate.period) || !options->rate.period ||
	    options->rate.period > INT64_MAX)
		return error_usage(
			"-c takes the number of events between samples, 1 or more; not '%s'", text);
	return NULL;
}

static PRINTF_LIKE(2, 3) void describe_target(struct options *options, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vec_push(&options->target_words, xvasprintf(format, arguments));
	va_end(arguments);
}

static struct error *add_process(struct options *options, const char *item)
{
	if (item[strspn(item, "-0123456789")]) {
		/* The kernel's threads have a slash in their names. */
		const char *name = strchr("/.", *item) || access(item, F_OK) == 0
					   ? text_base_name(item)
					   : item;

		vec_push(&options->target.names, xstrdup(name));
		describe_target(options, "%s", name);
		return NULL;
	}
	describe_target(options, "pid %s", item);
	return option_parse_id(item, &options->target.pids)
		       ? NULL
		       : error_usage("'%s' is no process id", item);
}

/* pgrep and pidof separate ids with line ends and spaces. */
static struct error *each_id(struct options *options, const char *option, const char *list,
			     item_function *apply)
{
	AUTO_FREE char *copy = xstrdup(list);

	for (char *at = copy;
	     !list[strspn(list, "0123456789, \t\r\n")] && (at = strpbrk(at, " \t\n"));)
		*at = ',';
	return each_item(options, option, copy, apply);
}

static struct error *set_processes(struct options *options, const char *list)
{
	return each_id(options, "-p", list, add_process);
}

static struct error *add_thread(struct options *options, const char *item)
{
	describe_target(options, "thread %s", item);
	return option_parse_id(item, &options->target.tids)
		       ? NULL
		       : error_usage("'%s' is no thread id; ps -eL lists them", item);
}

static struct error *set_threads(struct options *options, const char *list)
{
	return each_id(options, "-t", list, add_thread);
}

static struct error *set_user(struct options *options, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	const char *name = text_trim(copy);
	const struct passwd *user = NULL;
	uint64_t uid;

	if ((!parse_unsigned(name, &uid) || uid >= UNKNOWN_UID) && !(user = getpwnam(name)))
		return error_create("no user is named '%s'; -u takes a name or a number", name);
	if (options->target.has_uid)
		return error_usage("-u takes one user");
	options->target.has_uid = true;
	options->target.uid = user ? user->pw_uid : (uid_t)uid;
	describe_target(options, "user %s", name);
	return NULL;
}

static struct error *set_cpus(struct options *options, const char *list)
{
	describe_target(options, "CPU %s", list);
	return option_parse_cpus("-C", list, &options->cpus);
}

static struct error *add_cgroup(struct options *options, const char *item)
{
	describe_target(options, "cgroup %s", item);
	vec_push(&options->target.cgroups, xstrdup(item));
	return NULL;
}

static struct error *set_cgroups(struct options *options, const char *list)
{
	return each_item(options, "-G", list, add_cgroup);
}

static struct error *set_delay(struct options *options, const char *text)
{
	return parse_seconds("-d", text, &options->delay);
}

static struct error *set_duration(struct options *options, const char *text)
{
	return parse_seconds("--duration", text, &options->duration);
}

static struct error *set_window(struct options *options, const char *text)
{
	options->has_window = true;
	options->style.window = 0;
	return option_is_word(text, "all")
		       ? NULL
		       : parse_seconds("--window", text, &options->style.window);
}

static struct error *set_format(struct options *options, const char *text)
{
	static const char *const names[] = { "", "text", "json", "csv", "folded", "svg", "pprof" };
	enum format last = options->command & (COMMAND_ANNOTATE | COMMAND_LIST) ? FORMAT_JSON
			   : options->command == COMMAND_STAT			? FORMAT_CSV
										: FORMAT_PPROF;

	for (enum format format = FORMAT_TEXT; format <= last; format++) {
		if (option_is_word(text, names[format])) {
			options->style.format = format;
			return NULL;
		}
	}
	return error_usage("--format takes %s; not '%s'",
			   last == FORMAT_JSON	? "text or json"
			   : last == FORMAT_CSV ? "text, json or csv"
						: "text, json, csv, folded, svg or pprof",
			   text);
}

static struct error *set_sort(struct options *options, const char *list)
{
	options->style.columns.count = 0;
	return columns_parse(list, &options->style.columns);
}

static struct error *add_names(const char *option, const char *list, string_vec *names)
{
	size_t before = names->count;

	if (text_starts_with(list, "file://"))
		return error_usage("%s takes a comma list; perf's file:// form is not supported",
				   option);
	parse_list(list, names);
	return names->count > before ? NULL : error_usage("%s needs a value", option);
}

static struct error *set_comms(struct options *options, const char *list)
{
	return add_names("--comms", list, &options->style.names.comms);
}

static struct error *set_objects(struct options *options, const char *list)
{
	return add_names("--dsos", list, &options->style.names.objects);
}

static struct error *set_symbols(struct options *options, const char *list)
{
	return add_names("--symbols", list, &options->style.names.symbols);
}

static struct error *set_entries(struct options *options, const char *text)
{
	uint64_t count;

	if (!parse_unsigned(text, &count) || !count)
		return error_usage("-E takes a number of rows, 1 or more; not '%s'", text);
	options->style.most_rows = (size_t)MIN(count, SIZE_MAX);
	return NULL;
}

static struct error *set_percent_limit(struct options *options, const char *text)
{
	double *limit = &options->style.percent_limit;

	if (!option_parse_real(text, limit, "%") || *limit < 0 || *limit > 100)
		return error_usage("--percent-limit takes a number from 0 to 100; not '%s'", text);
	return NULL;
}

/* As in perf: pages, or bytes with a unit, rounded up to a power of two. */
static struct error *set_pages(struct options *options, const char *text)
{
	double amount = 0, page = getpagesize();
	bool valid = option_parse_size(text, page, &amount);

	amount /= page;
	if (!valid || amount <= 0 || amount > MOST_PAGES)
		return error_usage(
			"-m takes a number of pages, or a size such as 512K, up to 1G; not '%s'",
			text);
	for (options->pages = 1; (double)options->pages < amount;)
		options->pages *= 2;
	return NULL;
}

static struct error *set_syntax(struct options *options, const char *text)
{
	if (!option_is_word(text, "intel") && !option_is_word(text, "att"))
		return error_usage("-M takes att or intel; not '%s'", text);
	options->style.syntax = option_is_word(text, "intel") ? SYNTAX_INTEL : SYNTAX_ATT;
	return NULL;
}

static struct error *set_mode(struct options *options, const char *text)
{
	for (enum annotate_mode mode = 0; mode < ANNOTATE_MODE_COUNT; mode++) {
		if (option_is_word(text, annotate_mode_name(mode))) {
			options->style.annotate_mode = mode;
			return NULL;
		}
	}
	return error_usage("--show takes mixed, source, inlined or assembly; not '%s'", text);
}

static struct error *add_source_directory(struct options *options, const char *rule)
{
	const char *equals = strchr(rule, '='), *directory = equals ? equals + 1 : rule;
	AUTO_FREE char *inside = xasprintf("%s/.", directory);

	if (!*directory || access(inside, X_OK) < 0)
		return error_create("--source-dir: '%s' is not a directory", directory);
	vec_push(&options->style.source_directories, xstrdup(rule));
	return NULL;
}

SETTER(set_all, all_cpus, true)
SETTER(set_no_inherit, target.no_inherit, true)
SETTER(set_stdio, style.format, options->style.format ? options->style.format : FORMAT_TEXT)
SETTER(set_samples, style.show_samples, true)
SETTER(set_hide_kernel, style.hide_kernel, true)
SETTER(set_hide_user, style.hide_user, true)
SETTER(set_no_counters, style.no_counters, true)
SETTER(set_zero, zero, true)
SETTER(set_vmlinux, vmlinux, argument)
SETTER(set_debuginfod, debuginfod, true)
SETTER(set_symbol, symbol, argument)
SETTER(set_source, style.annotate_mode, ANNOTATE_MIXED)
SETTER(set_no_source, style.annotate_mode, ANNOTATE_PLAIN)
SETTER(set_help, action, ACTION_HELP)
SETTER(set_version, action, ACTION_VERSION)

/* clang-format off */
const struct option_spec option_specs[] = {
	{ "symbol", 's', "NAME", COMMAND_ANNOTATE, set_symbol, "the function, as SYMBOL gives it" },
	{ "event", 'e', "EVENTS", SAMPLING, set_events, "what to sample (cycles, or else cpu-clock)" },
	{ "event", 'e', "EVENTS", COMMAND_STAT, set_events, "what to count" },
	{ "metrics", 0, "SETS", COMMAND_MONITOR, set_metrics, "add columns: ipc, cache, topdown, ..." },
	{ "metrics", 'M', "SETS", COMMAND_STAT, set_metrics, "ipc, cache, topdown, ...; see symtop list" },
	{ "no-counters", 0, NULL, COMMAND_MONITOR, set_no_counters, "count nothing for the header" },
	{ "freq", 'F', "HZ", SAMPLING, set_frequency, "samples a second on each CPU (997)" },
	{ "count", 'c', "N", SAMPLING, set_period, "one sample for every N events instead" },
	{ "all-cpus", 'a', NULL, LIVE, set_all, "the whole machine, also with a COMMAND" },
	{ "pid", 'p', "PIDS|NAME", LIVE, set_processes, "these processes and their descendants" },
	{ "no-inherit", 0, NULL, SAMPLING, set_no_inherit, "but not descendants or later namesakes" },
	{ "no-inherit", 'i', NULL, COMMAND_STAT, set_no_inherit, "but not their descendants" },
	{ "tid", 't', "TIDS", LIVE, set_threads, "these threads" },
	{ "uid", 'u', "USER", LIVE, set_user, "this user's processes" },
	{ "cpu", 'C', "CPUS", LIVE, set_cpus, "these CPUs, such as 0,2-5" },
	{ "cgroup", 'G', "NAMES", LIVE, set_cgroups, "these cgroups, systemd units or containers" },
	{ "pin", 0, "CPUS", LIVE, set_pinned, "run the COMMAND on these CPUs" },
	{ "delay", 'd', "SECS", COMMAND_MONITOR, set_delay, "between refreshes or reports (1)" },
	{ "window", 0, "SECS|all", COMMAND_MONITOR, set_window, "how much of the past is shown (10)" },
	{ "zero", 'z', NULL, COMMAND_MONITOR, set_zero, "show only the latest refresh" },
	{ "duration", 0, "SECS", SAMPLING & ~COMMAND_RECORD, set_duration, "sample that long, print one report, exit" },
	{ "format", 0, "FORMAT", TABLES, set_format, "print text, json, csv, folded, svg or pprof" },
	{ "format", 0, "FORMAT", COMMAND_ANNOTATE, set_format, "text or json" },
	{ "duration", 0, "SECS", COMMAND_RECORD, set_duration, "sample for that long" },
	{ "duration", 0, "SECS", COMMAND_STAT, set_duration, "count for that long" },
	{ "format", 0, "FORMAT", COMMAND_STAT, set_format, "text; or json or csv, on standard output" },
	{ "format", 0, "FORMAT", COMMAND_LIST, set_format, "text or json" },
	{ "stdio", 0, NULL, SHOWING, set_stdio, "the same as --format text" },
	{ "sort", 's', "KEYS", TABLES, set_sort,
	  "object,symbol,comm,pid,tid,cpu,cgroup,own,..." },
	{ "show-nr-samples", 'n', NULL, TABLES, set_samples, "add a column of sample counts" },
	{ "entries", 'E', "N", TABLES, set_entries, "at most N rows" },
	{ "percent-limit", 0, "P", TABLES, set_percent_limit, "no rows below P percent" },
	{ "hide_kernel_symbols", 'K', NULL, TABLES, set_hide_kernel, "leave out the kernel" },
	{ "hide_user_symbols", 'U', NULL, TABLES, set_hide_user, "leave out user code" },
	{ "comms", 0, "NAMES", SHOWING, set_comms, "only the rows of these commands" },
	{ "dsos", 0, "NAMES", TABLES, set_objects, "only the rows of these shared objects" },
	{ "dsos", 'd', "NAMES", COMMAND_ANNOTATE, set_objects, "only in these shared objects" },
	{ "symbols", 0, "NAMES", TABLES, set_symbols, "only the rows of these functions" },
	{ "show", 0, "MODE", SHOWING, set_mode, "annotate as mixed, source, inlined or assembly" },
	{ "source", 0, NULL, SHOWING, set_source, NULL },
	{ "no-source", 0, NULL, SHOWING, set_no_source, "the same as --show assembly" },
	{ "source-dir", 0, "[OLD=]DIR", SHOWING, add_source_directory, "where source files are now" },
	{ "disassembler-style", 'M', "S", SHOWING, set_syntax, "att or intel syntax" },
	{ "vmlinux", 'k', "FILE", SHOWING, set_vmlinux, "the kernel's ELF file" },
	{ "debuginfod", 0, NULL, SHOWING, set_debuginfod, "download the symbols of stripped files" },
	{ "mmap-pages", 'm', "N", SAMPLING, set_pages, "the size of each CPU's ring" },
	{ "help", 'h', NULL, ALL, set_help, "print this" },
	{ "version", 'V', NULL, ALL, set_version, "print the version" },
	{ NULL, 0, NULL, 0, NULL, NULL },
};
/* clang-format on */
