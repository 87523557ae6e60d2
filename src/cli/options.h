/* The command line. Each option is declared once, and parsing and --help both read that table. */
#pragma once

#include "output/gate.h"
#include "output/session.h"

enum command {
	COMMAND_MONITOR = 1 << 0,
	COMMAND_ANNOTATE = 1 << 1,
	COMMAND_STAT = 1 << 2,
	COMMAND_LIST = 1 << 3,
	COMMAND_RECORD = 1 << 4,
	COMMAND_REPORT = 1 << 5,
};

struct stat_options {
	size_t detail;
	uint64_t interval, repeats;
	enum split split;
	const char *separator, *output;
	bool append, plain_numbers;
	struct gate gate;
};

/* An end of --time. */
struct moment {
	enum {
		MOMENT_OPEN,
		MOMENT_STAMP, /* nanoseconds on the recording's clock, or else from its start */
		MOMENT_OFFSET,
		MOMENT_PERCENT
	} kind;
	uint64_t time;
	double percent;
};

struct file_options {
	const char *input, *output, *symfs;
	string_vec events; /* to read */
	struct moment from, until;
};

struct options {
	enum command command;
	enum {
		ACTION_RUN,
		ACTION_HELP,
		ACTION_VERSION
	} action;
	struct style style;
	struct target target;
	bool all_cpus;
	int_vec cpus; /* none for all that are online */
	event_vec events;
	struct rate rate;
	uint64_t pages, delay, duration;
	bool zero; /* the window is one refresh */
	bool debuginfod;
	const char *vmlinux;
	const char *symbol; /* to annotate */
	char **launch;	    /* a command and its arguments, or NULL */
	int_vec pinned_cpus;
	string_vec patterns; /* to list */
	struct stack_setting stacks;
	bool follows_g; /* the latest option was -g */
	bool memory, off_cpu;
	bool has_window;
	size_t history; /* 0 for the default */
	const char *baseline;
	enum {
		COMPARE_AS_FITS,
		COMPARE_TOTALS,
		COMPARE_RATES
	} compare;
	struct stat_options stat;
	struct file_options files;
	char **arguments; /* all of them */
	string_vec target_words;
};

struct option_spec {
	const char *name;
	char letter;
	const char *argument; /* its name in the help; NULL if there is none */
	unsigned commands;
	struct error *(*apply)(struct options *options, const char *argument);
	const char *help; /* NULL if the help leaves it out */
};

/* Those of all commands, counted from 0; NULL after the last. */
const struct option_spec *option_spec_at(size_t index);

/* To be undone even if it fails. */
struct error *options_init(struct options *options, int count, char **arguments);
void options_deinit(struct options *options);
void options_print_help(const struct options *options, FILE *out);

/* Whether a target was given, so that a launched command only times the run. */
bool options_have_target(const struct options *options);
/* Whether there is one report at the end, and not one for each interval. */
bool options_print_once(const struct options *options);
