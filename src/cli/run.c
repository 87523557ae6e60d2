#include "cli/run.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/signals.h"
#include "base/text.h"
#include "base/thread.h"
#include "code/download.h"
#include "code/kernel.h"
#include "profile/choice.h"

#define FINE_HISTORY (60 * SECOND)
#define HISTORY_CAP_PER_CPU (512u << 10)
#define RECORDING_CAP (256u << 20)
#define MOST_TARGET_WORDS 4

static struct error *check_cpus(const struct run *run, const int_vec *cpus)
{
	vec_foreach(cpu, cpus)
		if (!int_vec_has(&run->machine.cpus, *cpu))
			return error_create(
				"CPU %d is offline or does not exist; lscpu lists those that "
				"are online",
				*cpu);
	return NULL;
}

static struct error *check(struct run *run)
{
	const struct options *options = run->options;

	TRY(machine_init(&run->machine));
	TRY(check_cpus(run, &options->cpus));
	TRY(check_cpus(run, &options->pinned_cpus));
	if (!run->machine.cpu_wide && options->target.has_uid && options->target.uid != geteuid())
		return error_create(
			"%s, or: %s",
			WITH_PRIVILEGE_REMEDY("another user's processes may not be sampled; ",
					      "PERFMON"),
			MACHINE_LIFT_LIMIT);
	AUTO_FREE char *running = options->vmlinux ? kernel_build_id() : NULL;

	if (options->vmlinux)
		TRY(kernel_check_vmlinux(options->vmlinux, "running",
					 running ? running : "not known"));
	return options->debuginfod ? download_check() : NULL;
}

static char *label_target(const struct run *run)
{
	const struct options *options = run->options;
	const string_vec *words = &options->target_words;
	const char *whole = run->machine.cpu_wide ? "all" : "your processes";
	AUTO_FREE char *label =
		xstrdup(words->count			      ? words->items[0]
			: options->launch && !run->only_times ? text_base_name(options->launch[0])
							      : whole);

	for (size_t i = 1; i < MIN(words->count, MOST_TARGET_WORDS); i++)
		REPLACE(label, xasprintf("%s, %s", label, words->items[i]));
	if (words->count > MOST_TARGET_WORDS)
		REPLACE(label,
			xasprintf("%s and %zu more", label, words->count - MOST_TARGET_WORDS));
	return text_clean(label);
}

static struct history_policy choose_history(const struct run *run, unsigned needs, bool reads)
{
	const struct options *options = run->options;
	size_t cap = options->history ? options->history
		     : reads && options->style.format == FORMAT_SCREEN
			     ? RECORDING_CAP
			     : MAX(HISTORY_CAP, run->machine.cpus.count * HISTORY_CAP_PER_CPU);

	if (options->style.format == FORMAT_SCREEN && reads)
		return (struct history_policy){ .fine = NEVER, .cap = cap };
	if (options->style.format == FORMAT_SCREEN)
		return (struct history_policy){ .live = MAX(options->style.window, 10 * SECOND),
						.fine = FINE_HISTORY,
						.cap = cap };

	/* A report never looks at the other details, so they can go at once. */
	bool once = reads || options_print_once(options);
	unsigned details = fields_details(needs | name_filter_fields(&options->style.names)) |
			   (options->stacks.mode || options->off_cpu ? DETAIL_STACK : 0u);

	if (options->style.inlined || options->style.format == FORMAT_PPROF)
		details |= DETAIL_INSTRUCTION;
	if (options->style.format == FORMAT_PPROF)
		details |= fields_details(FIELD(PROCESS) | FIELD(CGROUP));

	return (struct history_policy){
		.live = once ? 0 : 2 * options->delay + FINE_HISTORY / 4,
		.cap = cap,
		.needs = details,
		.skips = DETAIL_ALL & ~details,
	};
}

struct profile_config run_profile_config(const struct run *run, unsigned needs, bool reads)
{
	const struct options *options = run->options;

	return (struct profile_config){ choose_history(run, needs, reads),
					{ options->vmlinux, options->debuginfod,
					  needs & FIELD(LINE), options->style.inlined } };
}

struct error *run_prepare(struct run *run, struct options *options)
{
	run->options = options;
	run->only_times = options_have_target(options);
	TRY(check(run));
	run->target_label = label_target(run);
	return NULL;
}

static void finish_launch(struct run *run)
{
	int status = launch_finish(&run->launch);

	run->status = status ? status : run->status;
}

struct error *run_launch(struct run *run, enum launch_output output)
{
	finish_launch(run);
	TRY(launch_init(&run->launch, run->options->launch, output));
	return launch_pin(&run->launch, &run->options->pinned_cpus);
}

static struct error *choose_events(struct run *run)
{
	const struct options *options = run->options;

	vec_foreach(event, &options->events)
		TRY(choice_add(&run->events, sampling_of(event, options->rate)));
	vec_foreach(sampling, &run->events)
		if (options->memory)
			choice_set_memory(sampling);
	if (options->off_cpu)
		vec_push(&run->events, choice_of_waits(options->rate));
	if (!run->events.count)
		run->fallback = (options->memory ? choice_add_memory : choice_add_default)(
			&run->events, &run->machine, options->rate);
	vec_foreach(name, &options->style.metrics)
		TRY(choice_add_metrics(&run->events, &run->machine, *name, options->rate));
	choice_set_stacks(&run->events, options->stacks);
	return NULL;
}

static struct error *prepare_sampling(struct run *run, struct options *options)
{
	enum format format = options->style.format;
	bool shares_output = options->files.output
				     ? !file_is_same(run->recorder.writer.fd, STDOUT_FILENO)
				     : format == FORMAT_TEXT;

	TRY(run_prepare(run, options));
	TRY(choose_events(run));
	if (options->launch)
		TRY(run_launch(run, format == FORMAT_SCREEN ? LAUNCH_CAPTURE
				    : shares_output	    ? LAUNCH_SHARE
							    : LAUNCH_TO_STDERR));
	if (options->launch && !run->only_times)
		vec_push(&options->target.pids, options->target.launched = run->launch.pid);
	run->signal_bell = signals_init();
	return NULL;
}

static struct error *prepare_reading(struct run *run, struct options *options)
{
	run->options = options;
	run->machine = (struct machine){ .cpu_wide = true, .kernel = true };
	if (options->debuginfod)
		TRY(download_check());
	TRY(opened_file_init(&run->input, options->files.input, options));
	run->target_label = text_clean(run->input.recording.name);
	return NULL;
}

static unsigned find_first_event(const struct profile *profile)
{
	for (unsigned i = 0; i < profile->events.count; i++)
		if (!profile->events.items[i].is_empty &&
		    !profile->events.items[i].event.for_metric)
			return i;
	return 0;
}

struct error *run_init(struct run *run, struct options *options, unsigned needs)
{
	bool reads = options->files.input;

	TRY(reads ? prepare_reading(run, options) : prepare_sampling(run, options));
	launch_raise_descriptor_limit();
	if (options->baseline)
		TRY(baseline_file_init(&run->baseline, run, needs));
	/* Once there are threads, each growth of the kernel's table waits for a grace period. */
	cleanup_close(&(int){ fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 1000) });

	struct monitor_config config = {
		.profile = run_profile_config(run, needs, reads),
		.replay = reads ? &run->input.setting : NULL,
		.live = { &run->machine, &options->target, &options->cpus, options->pages,
			  options->files.output ? &run->recorder : NULL },
		.events = &run->events,
		.delay = options->delay,
		.duration = options->duration,
		.interactive = options->style.format == FORMAT_SCREEN,
	};
	struct monitor *monitor;

	TRY(monitor_create(&config, &monitor));
	run->session = (struct session){
		.monitor = monitor,
		.profile = monitor_profile(monitor),
		.machine = &run->machine,
		.recording = reads ? &run->input.recording : NULL,
		.first_event = find_first_event(monitor_profile(monitor)),
		.baseline = options->baseline ? &run->baseline.baseline : NULL,
		.delay = options->delay,
		.style = &options->style,
		.target = run->target_label,
		.has_target = target_is_service(&options->target) ||
			      options->target.cgroups.count || options->target.has_uid,
		.rate = options->rate,
		.stacks = options->stacks,
		.fallback = run->fallback ? run->fallback->message : NULL,
	};
	if (options->baseline)
		TRY(baseline_file_check(&run->baseline, run));
	if (!reads)
		return options->launch ? launch_start(&run->launch) : NULL;
	opened_file_end_progress();
	/* A report has nothing to finish, so any signal may end it. */
	run->signal_bell = config.interactive ? signals_init() : -1;
	return opened_file_check(&run->session, options);
}

int run_deinit(struct run *run)
{
	monitor_destroy(run->session.monitor);
	baseline_file_deinit(&run->baseline);
	recorder_deinit(&run->recorder);
	opened_file_deinit(&run->input);
	machine_deinit(&run->machine);
	free(run->target_label);
	vec_deinit(&run->events);
	error_destroy(run->fallback);
	finish_launch(run);
	return run->status;
}

void run_check(struct run *run)
{
	bool on_screen = run->options->style.format == FORMAT_SCREEN;
	bool command_ended = launch_poll(&run->launch);

	/* Ctrl-C reaches the command too, and its dying of that is no failure. */
	run->launch.stopped_by_us |= signals_want_end() && !on_screen;
	/* The screen goes on for as long as the command's children do. */
	if (!run->finishing &&
	    (signals_want_end() || (command_ended && (run->only_times || !on_screen)))) {
		run->finishing = true;
		monitor_finish(run->session.monitor);
	}
}

bool run_wait(struct run *run)
{
	struct pollfd fds[] = {
		{ .fd = monitor_bell(run->session.monitor), .events = POLLIN },
		{ .fd = run->signal_bell, .events = POLLIN },
		{ .fd = run->options->files.output ? -1 : STDOUT_FILENO },
	};

	while (!run->output_closed && !bell_clear(fds[0].fd)) {
		bell_clear(run->signal_bell);
		run_check(run);
		if (poll(fds, ARRAY_SIZE(fds), -1) > 0 && fds[2].revents & (POLLERR | POLLHUP))
			run->output_closed = true;
		else if (fds[2].revents)
			fds[2].fd = -1;
	}
	return !run->output_closed;
}

void run_wait_until_finished(struct run *run)
{
	for (bool finished = false; !finished && run_wait(run);) {
		profile_lock(run->session.profile);
		finished = monitor_status(run->session.monitor)->finished;
		if (run->options->files.output)
			history_forget(&run->session.profile->history, NEVER);
		profile_unlock(run->session.profile);
	}
}

void run_print_notes(struct run *run)
{
	const struct options *options = run->options;
	string_vec notes = { 0 };

	profile_lock(run->session.profile);
	session_notes(&run->session, 0, &notes);
	profile_unlock(run->session.profile);
	if (options_print_once(options) && !options->duration && !options->launch &&
	    !options->files.input && isatty(STDERR_FILENO))
		vec_push(&notes, xstrdup("sampling until Ctrl-C"));
	vec_foreach(note, &notes)
		fprintf(stderr, "symtop: %s\n", *note);
	string_vec_deinit(&notes);
}

struct error *run_print(struct run *run, void (*print)(struct run *run, FILE *out, void *context),
			void *context)
{
	AUTO_FREE char *text = NULL;
	size_t size = 0;
	FILE *memory = alloc_check(open_memstream(&text, &size));

	profile_lock(run->session.profile);
	print(run, memory, context);
	profile_unlock(run->session.profile);
	fclose(memory);
	if (fwrite(text, 1, size, stdout) == size && fflush(stdout) == 0)
		return NULL;
	run->output_closed = true;
	return errno == EPIPE ? NULL : error_create("cannot write the report: %s", strerror(errno));
}
