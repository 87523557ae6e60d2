/* A command that symtop starts. It is held back until sampling has begun. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"

enum launch_output {
	LAUNCH_SHARE,	  /* it writes where we do */
	LAUNCH_TO_STDERR, /* our standard output is for programs to read */
	LAUNCH_CAPTURE,	  /* what it would write to the terminal goes to a file, and is shown at the
			     end */
};

struct launch {
	pid_t pid; /* 0 if there is no command */
	const char *name;
	int go, failure; /* pipes to and from the child */
	bool started, ended, stopped_by_us;
	int wait_status;
	struct rusage usage;
	char *output_path;
	int output;
};

/* Rings, counters and held files each take a descriptor. Commands keep the limit as it was. */
void launch_raise_descriptor_limit(void);

/* Before any thread is started. */
struct error *launch_init(struct launch *launch, char **command, enum launch_output output);
/* Binds it to these CPUs, if any are given. */
struct error *launch_pin(const struct launch *launch, const int_vec *cpus);
struct error *launch_start(struct launch *launch);
/* Does not wait. Returns whether the command has ended. */
bool launch_poll(struct launch *launch);
/* How it ended or where its output is, in clean text; or NULL. */
char *launch_describe(const struct launch *launch);

/*
 * Ends the command and its descendants if it still runs, and prints what was captured. Returns the
 * command's exit status if it ended by itself, and otherwise 0.
 */
int launch_finish(struct launch *launch);
