/*
 * What symtop's commands have in common: a monitor on the target or on a recording, and perhaps a
 * launched program. main() owns the run, and undoes it whether or not the command fails.
 */
#pragma once

#include "cli/launch.h"
#include "cli/options.h"

/* A recording that is read. */
struct opened_file {
	struct recording recording;
	struct replay_setting setting;
};

/* A recording that is compared with. */
struct baseline_file {
	struct opened_file file;
	struct monitor *monitor;
	struct baseline baseline;
};

struct run {
	struct options *options;
	struct machine machine;
	struct launch launch;
	struct session session;
	sampling_vec events;
	struct recorder recorder;
	struct opened_file input;
	struct baseline_file baseline;
	struct error *fallback;
	char *target_label;
	int status; /* of the latest command that failed */
	int signal_bell;
	bool only_times; /* the command is not the target, and sampling ends with it */
	bool finishing;
	bool output_closed;
};

/* Checks the options against the machine. To be undone by run_deinit() even if it fails. */
struct error *run_prepare(struct run *run, struct options *options);
/* Makes the command ready to start, and ends the one before. */
struct error *run_launch(struct run *run, enum launch_output output);
/*
 * Does both of those, or else opens the recording; and starts the monitor. `needs` are the fields
 * that history must keep for a report.
 */
struct error *run_init(struct run *run, struct options *options, unsigned needs);
struct profile_config run_profile_config(const struct run *run, unsigned needs, bool reads);
/* Returns the launched command's exit status, or 0. */
int run_deinit(struct run *run);

/* Ends sampling if a signal or the command's end asks for that. */
void run_check(struct run *run);
/* Waits until the monitor has news. Returns false if nobody reads our output any more. */
bool run_wait(struct run *run);
void run_wait_until_finished(struct run *run);
/* On standard error. */
void run_print_notes(struct run *run);

/* Calls `print` with the profile's lock held, and writes what it printed after letting go. */
struct error *run_print(struct run *run, void (*print)(struct run *run, FILE *out, void *context),
			void *context);

struct error *monitor_command(struct run *run, struct options *options);
struct error *annotate_command(struct run *run, struct options *options);
struct error *record_command(struct run *run, struct options *options);
struct error *stat_command(struct run *run, struct options *options);
struct error *list_command(struct run *run, struct options *options);

/* opened_file.c: the first pass over a recording, and the check that it fits the options. */
struct error *opened_file_init(struct opened_file *file, const char *path,
			       const struct options *options);
void opened_file_deinit(struct opened_file *file);
struct error *opened_file_check(const struct session *session, const struct options *options);
/* Takes the line of progress off the terminal. */
void opened_file_end_progress(void);

/* baseline_file.c: it is read to its end and named, and later checked against the session. */
struct error *baseline_file_init(struct baseline_file *file, const struct run *run, unsigned needs);
void baseline_file_deinit(struct baseline_file *file);
struct error *baseline_file_check(const struct baseline_file *file, const struct run *run);

/* stat_plan.c */
struct error *stat_make_plan(struct stats *stats, const struct options *options,
			     const struct machine *machine, bool on_cpus);
