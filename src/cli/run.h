/* What the commands have in common: a live monitor on the target, and perhaps a launched command.
 */
#pragma once

#include "cli/launch.h"
#include "cli/options.h"

struct run {
	struct options *options;
	struct machine machine;
	struct launch launch;
	struct session session;
	sampling_vec events;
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
/* Does both, and starts the monitor. `needs` are the fields that history must keep for a report. */
struct error *run_init(struct run *run, struct options *options, unsigned needs);
/* Returns the launched command's exit status, or 0. */
int run_deinit(struct run *run);

/* Ends sampling if a signal or the command's end asks for that. */
void run_check(struct run *run);
/* Waits until the monitor has news. Returns false if nobody reads our output any more. */
bool run_wait(struct run *run);

/* Calls `print` with the profile's lock held, and writes what it printed after letting go. */
struct error *run_print(struct run *run, void (*print)(struct run *run, FILE *out, void *context),
			void *context);

struct error *monitor_command(struct run *run, struct options *options);
struct error *annotate_command(struct run *run, struct options *options);
struct error *stat_command(struct run *run, struct options *options);
struct error *list_command(struct run *run, struct options *options);

/* stat_plan.c */
struct error *stat_make_plan(struct stats *stats, const struct options *options,
			     const struct machine *machine, bool on_cpus);
