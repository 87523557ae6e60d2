/*
 * The tables of options, and the readers of values that they share. An option's function takes its
 * own value alone; what depends on other options waits for its table's last check.
 */
#pragma once

#include "cli/options.h"

#define TABLE_COMMANDS (COMMAND_MONITOR | COMMAND_REPORT)

/* These append. Only a list of ids may have 0, the idle task. */
bool option_parse_id(const char *text, int_vec *ids);
struct error *option_parse_ids(const char *option, const char *list, int_vec *ids);
struct error *option_parse_cpus(const char *option, const char *list, int_vec *cpus);

/* A finite number, which the unit may follow. */
bool option_parse_real(const char *text, double *value, const char *unit);
/* A size such as 512K or 2 GiB. A number alone is so many of `plain` bytes. */
bool option_parse_size(const char *text, double plain, double *bytes);
/* In any letter case, and with any blanks around it. */
bool option_is_word(const char *text, const char *word);

#define SETTER(function, member, value)                                                            \
	static struct error *function(struct options *options, const char *argument)               \
	{                                                                                          \
		(void)argument;                                                                    \
		options->member = (value);                                                         \
		return NULL;                                                                       \
	}

/* Each ends with a NULL name. */
extern const struct option_spec option_specs[], stack_option_specs[], stat_option_specs[],
	file_option_specs[], time_option_specs[];

struct error *stat_options_check(const struct options *options);
/* The words that follow -g or --call-graph. */
struct error *stack_options_parse(struct options *options, const char *text);
struct error *stack_options_complete(struct options *options);
struct error *file_options_complete(struct options *options);
struct error *time_options_complete(const struct options *options);
