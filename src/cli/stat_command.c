/* symtop stat: counts and metrics of a command, of running tasks or of CPUs. */
#include "cli/run.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/signals.h"
#include "base/text.h"
#include "base/thread.h"
#include "profile/scope.h"

#define POLL_PERIOD (50 * MILLISECOND)

struct stat_run {
	struct run *run;
	struct options *options;
	struct stats stats;
	struct stat_style style;
	struct counter_scope scope;
	struct counters counters;
	bool on_command;
	FILE *out;
	bool printed;
	bool must_empty; /* the file, before the first report */
};

static struct error *find_target(struct stat_run *stat, struct counter_scope *scope)
{
	struct options *options = stat->options;
	struct machine machine = stat->run->machine;
	struct tasks tasks;

	/* Each thread needs counters of its own. */
	machine.cpu_wide &= options->stat.split != SPLIT_THREAD;
	tasks_init(&tasks);

	struct error *error = target_check(&options->target, &tasks.cgroups);

	if (!error) {
		target_scan(&options->target, &tasks, true, NULL);
		error = scope_init(scope, &machine, &options->target, &tasks, &options->cpus,
				   &(struct identity){ 0 });
		if (error)
			REPLACE(error->message, xasprintf("cannot count %s: %s",
							  stat->run->target_label, error->message));
	}
	tasks_deinit(&tasks);
	return error;
}

static struct error *make_scope(void *context, struct counter_scope *scope)
{
	struct stat_run *stat = context;
	const struct options *options = stat->options;
	const int_vec *online = &stat->run->machine.cpus;

	if (stat->on_command) {
		vec_push(&scope->threads, stat->run->launch.pid);
		scope->heirs = options->target.no_inherit ? HEIRS_THREADS : HEIRS_ALL;
		scope->from_exec = true;
	} else {
		TRY(find_target(stat, scope));
	}
	scope->paused = true;
	if (!scope->cpus.count && options->stat.split && options->stat.split != SPLIT_THREAD)
		vec_append(&scope->cpus, online->items, online->count);
	return NULL;
}

/* An old file is emptied only once there is something to put in it. */
static struct error *open_output(struct stat_run *stat)
{
	const struct stat_options *options = &stat->options->stat;

	stat->out = stat->options->style.format >= FORMAT_JSON ? stdout : stderr;
	if (!options->output || strcmp(options->output, "-") == 0)
		return NULL;

	int fd = open(options->output,
		      O_WRONLY | O_CREAT | O_CLOEXEC | (options->append ? O_APPEND : 0), 0666);

	stat->must_empty = !options->append;
	/* What the command writes there stays, and the report follows it. */
	for (int shared = STDOUT_FILENO; shared <= STDERR_FILENO; shared++)
		if (file_is_same(fd, shared) && dup3(shared, fd, O_CLOEXEC) >= 0)
			stat->must_empty = false;
	if (fd < 0 || !(stat->out = fdopen(fd, "w")))
		return error_create("cannot write %s: %s", options->output, strerror(errno));
	return NULL;
}

static struct error *print(struct stat_run *stat, double time)
{
	bool first = !TAKE_OR(stat->printed, true);
	AUTO_FREE char *text = NULL;
	size_t size = 0;
	FILE *memory = alloc_check(open_memstream(&text, &size));

	stat_report_print(&stat->stats, &stat->style, time, first, memory);
	fclose(memory);
	/* A pipe or a terminal has no length. */
	if ((first && stat->must_empty && ftruncate(fileno(stat->out), 0) < 0 && errno != EINVAL) ||
	    fwrite(text, 1, size, stat->out) != size || fflush(stat->out) != 0) {
		stat->run->output_closed = true;
		return errno == EPIPE
			       ? NULL
			       : error_create("cannot write the report: %s", strerror(errno));
	}
	return NULL;
}

/* The threads that are known to have ended are taken off the list. */
static bool have_ended(int_vec *threads)
{
	struct proc_stat status;

	while (threads->count && (!proc_read_stat(vec_last(threads), &status) || status.ending))
		threads->count--;
	return !threads->count;
}

/* Ctrl-C reaches the command too, which may have its own things to finish. */
static bool must_stop(const struct stat_run *stat)
{
	bool repeated;
	int signal = signals_end_signal(&repeated);

	return signal && (signal != SIGINT || repeated || !stat->options->launch);
}

/* A unit that restarts gets a new cgroup at its old path. */
static void follow_cgroups(struct stat_run *stat)
{
	struct counters *old = &stat->counters, fresh;

	if (!counters_lost_cgroup(old, &stat->scope))
		return;

	AUTO_ERROR struct error *gone =
		counters_init(&fresh, old->machine, old->events, old->event_count, &stat->scope);

	if (gone) {
		counters_deinit(&fresh);
		return;
	}
	stats_read(&stat->stats, old);
	counters_start(&fresh);
	counters_deinit(old);
	*old = fresh;
}

/* Returns whether the run is over. */
static bool wait_until(struct stat_run *stat, uint64_t deadline, int_vec *watched)
{
	struct pollfd bell = { .fd = stat->run->signal_bell, .events = POLLIN };
	bool watches = watched->count, polls = watches || stat->scope.cgroups.count;

	for (;;) {
		follow_cgroups(stat);

		uint64_t now = clock_now();

		if (launch_poll(&stat->run->launch) || must_stop(stat) ||
		    (watches && have_ended(watched)))
			return true;
		if (now >= deadline)
			return false;

		struct timespec timeout =
			clock_until(polls ? MIN(deadline, now + POLL_PERIOD) : deadline);

		if (ppoll(&bell, 1, &timeout, NULL) != 0)
			bell_clear(bell.fd);
	}
}

static struct error *count_until_end(struct stat_run *stat)
{
	const struct options *options = stat->options;
	struct launch *launch = &stat->run->launch;
	uint64_t start = stat->counters.read_at, interval = options->stat.interval;
	uint64_t end = options->duration ? start + options->duration : NEVER;
	struct error *error = NULL;
	int_vec watched = { 0 };

	if (!options->launch && target_is_service(&options->target))
		vec_append(&watched, stat->scope.threads.items, stat->scope.threads.count);
	for (bool over = false; !over && !error;) {
		uint64_t next = interval ? start + ((clock_now() - start) / interval + 1) * interval
					 : NEVER;

		over = wait_until(stat, MIN(next, end), &watched) || next >= end;
		stats_read(&stat->stats, &stat->counters);
		stats_end_run(&stat->stats, stat->on_command && launch->ended && !interval
						    ? &launch->usage
						    : NULL);
		if (!interval)
			continue;
		error = print(stat, clock_seconds(stat->counters.read_at - start));
		stats_forget_runs(&stat->stats);
		over |= stat->run->output_closed;
	}
	vec_deinit(&watched);
	return error;
}

static struct error *count_once(struct stat_run *stat)
{
	const struct plan *plan = &stat->stats.plan;
	bool to_stdout = stat->out == stdout;

	counters_deinit(&stat->counters);
	if (stat->options->launch)
		TRY(run_launch(stat->run, to_stdout ? LAUNCH_TO_STDERR : LAUNCH_SHARE));
	launch_raise_descriptor_limit();
	counter_scope_deinit(&stat->scope);
	TRY(scope_open(&stat->counters, &stat->run->machine, &plan->events, &stat->scope,
		       make_scope, stat));
	if (stat->counters.refused && !stat->stats.parts.count)
		vec_push(&stat->style.notes,
			 xasprintf("%zu of the target's threads may not be counted; %s",
				   stat->counters.refused, WITH_PRIVILEGE_REMEDY("", "PERFMON")));
	stats_prepare(&stat->stats, &stat->counters);
	counters_start(&stat->counters);
	if (stat->options->launch)
		TRY(launch_start(&stat->run->launch));
	return count_until_end(stat);
}

static char *join(char *const *words, size_t count, const char *between)
{
	AUTO_FREE char *text = xstrdup(words[0]);

	for (size_t i = 1; i < count && words[i] && strlen(text) < 1000; i++)
		text_join(&text, between, words[i]);
	return text_clean(text);
}

static struct error *count(struct stat_run *stat)
{
	struct options *options = stat->options;
	struct gate *gate = &options->stat.gate;
	const struct machine *machine = &stat->run->machine;
	bool on_cpus = !stat->on_command && machine->cpu_wide &&
		       !target_is_service(&options->target) && !options->target.has_uid &&
		       options->stat.split != SPLIT_THREAD;

	if (!machine->cpu_wide && (options->all_cpus || options->cpus.count) &&
	    !target_is_service(&options->target))
		return error_create(
			"%s, or: %s",
			WITH_PRIVILEGE_REMEDY("whole CPUs may not be counted; ", "PERFMON"),
			MACHINE_LIFT_LIMIT);
	TRY(stat_make_plan(&stat->stats, options, machine, on_cpus));
	if (gate->path)
		TRY(gate_load(gate, &stat->stats, &stat->style));
	TRY(open_output(stat));
	if (!machine->kernel || (!machine->cpu_wide && !stat->on_command))
		vec_push(&stat->style.notes,
			 xasprintf("%s; for all: %s", machine_limit(machine), MACHINE_LIFT_LIMIT));
	if (!stat->on_command && (options->target.names.count || options->target.has_uid))
		vec_push(
			&stat->style.notes,
			xstrdup("of the processes that ran at the start, and their descendants; -G "
				"counts all of a unit"));
	stat->run->signal_bell = signals_init();
	for (size_t i = 0; i < MAX(options->stat.repeats, 1) && !signals_want_end(); i++)
		TRY(count_once(stat));

	bool repeated;
	int signal = options->launch || options->duration ? signals_end_signal(&repeated) : 0;

	stat->style.interrupted = signal;
	if (signal &&
	    (!stat->run->launch.ended || stat->stats.elapsed.count < options->stat.repeats))
		stat->run->status = 128 + signal;
	if (!options->stat.interval && stat->stats.elapsed.count)
		TRY(print(stat, NAN));
	return gate_check(gate, &stat->stats, &stat->style, stderr);
}

struct error *stat_command(struct run *run, struct options *options)
{
	TRY(run_prepare(run, options));

	const string_vec *cgroups = &options->target.cgroups;
	bool on_command = options->launch && !run->only_times;
	AUTO_FREE char *command = on_command ? join(options->launch, SIZE_MAX, " ") : NULL;
	AUTO_FREE char *groups = cgroups->count ? join(cgroups->items, cgroups->count, ",") : NULL;
	bool is_csv = options->style.format == FORMAT_CSV;
	struct stat_run stat = {
		.run = run,
		.options = options,
		.on_command = on_command,
		.style = { .separator = options->stat.separator ? options->stat.separator
					: is_csv		? ","
								: NULL,
			   .json = options->style.format == FORMAT_JSON,
			   .plain_numbers = options->stat.plain_numbers,
			   .repeated = options->stat.repeats > 1,
			   .user_only = !run->machine.kernel,
			   .hide_idle = options->stat.split == SPLIT_THREAD &&
					!target_is_service(&options->target),
			   .target = command ? command : run->target_label,
			   .cgroups = groups },
	};
	struct error *error = count(&stat);

	if (stat.out && stat.out != stdout && stat.out != stderr)
		fclose(stat.out);
	counters_deinit(&stat.counters);
	counter_scope_deinit(&stat.scope);
	stats_deinit(&stat.stats);
	string_vec_deinit(&stat.style.notes);
	return error;
}
