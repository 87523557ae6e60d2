#include "cli/options.h"

#include <getopt.h>
#include <unistd.h>

#include "base/text.h"

#define FIRST_SPEC 256 /* getopt's value for the first entry of the table */
#define POSITIONAL 1

/* perf's own options that symtop lacks: a letter or a space, then the name. */
static const char *const perf_options[] = {
	"g",
	"bbranch-any",
	"jbranch-filter",
	"Ddump-symtab",
	"fcount-filter",
	"rrealtime",
	"vverbose",
	"wcolumn-widths",
	"iinput",
	"lprint-line",
	"Pfull-paths",
	"qquiet",
	" call-graph",
	" children",
	" max-stack",
	" fields",
	" group",
	" hierarchy",
	" overwrite",
	" force",
	" objdump",
	" kallsyms",
	" symfs",
	" prefix",
	" prefix-strip",
	" asm-raw",
	" demangle",
	" no-demangle",
	" demangle-kernel",
	" namespaces",
	" all-cgroups",
	" percentage",
	" raw-trace",
	" ignore-callees",
	" ignore-vmlinux",
	" sym-annotate",
	" show-total-period",
	" proc-map-timeout",
	" num-thread-synthesize",
	" stitch-lbr",
	" switch-on",
	" switch-off",
	" group-sort-idx",
	" tui",
	" stdio2",
	" gtk",
	" percent-type",
	" skip-missing",
	" pfm-events",
};

static struct error *refuse(const char *given, int letter)
{
	AUTO_FREE char *name =
		letter ? xasprintf("-%c", letter) : xstrndup(given, strcspn(given, "="));

	for (size_t i = 0; i < ARRAY_SIZE(perf_options); i++)
		if (letter ? perf_options[i][0] == letter
			   : strcmp(perf_options[i] + 1, name + 2) == 0)
			return error_usage(
				"perf's option %s is not supported; symtop --help lists those "
				"that are",
				name);
	return error_usage("unknown option '%s'; see symtop --help", name);
}

static const struct option_spec *find_spec(const struct options *options, int value)
{
	for (const struct option_spec *spec = option_specs; spec->name; spec++)
		if (spec->commands & options->command && value &&
		    (spec->letter == value || spec - option_specs == value - FIRST_SPEC))
			return spec;
	return NULL;
}

static struct error *take_positional(struct options *options, const char *word)
{
	if (options->command == COMMAND_ANNOTATE && !options->symbol) {
		options->symbol = word;
		return NULL;
	}
	if (options->command == COMMAND_ANNOTATE)
		return error_usage(
			"unexpected '%s'; annotate takes one function, and a command after --",
			word);
	return error_usage("unexpected '%s'; to launch a program, put -- before it: symtop -- %s",
			   word, word);
}

static struct error *apply(struct options *options, int value, const char *given)
{
	const struct option_spec *spec =
		find_spec(options, value == ':' || value == '?' ? optopt : value);

	if (value == POSITIONAL)
		return take_positional(options, optarg);
	if (!spec)
		return refuse(given, optopt);
	if (value == ':' || value == '?')
		return error_usage("--%s %s%s; see symtop --help", spec->name,
				   spec->argument ? "needs a value, " : "takes no value",
				   spec->argument ? spec->argument : "");
	return spec->apply(options, optarg);
}

static struct error *parse(struct options *options, int count, char **arguments)
{
	VEC(struct option) longs = { 0 };
	VEC(char) letters = { 0 };
	struct error *error = NULL;

	/* Words come back in order, and getopt prints nothing itself. */
	vec_append(&letters, "-:", 2);
	for (const struct option_spec *spec = option_specs; spec->name; spec++) {
		if (!(spec->commands & options->command))
			continue;
		vec_push(&longs, { spec->name, spec->argument ? required_argument : no_argument,
				   NULL, FIRST_SPEC + (int)(spec - option_specs) });
		if (spec->letter)
			vec_push(&letters, spec->letter);
		if (spec->letter && spec->argument)
			vec_push(&letters, ':');
	}
	vec_push(&longs, { 0 });
	vec_push(&letters, '\0');
	optind = 0;
	for (int value; !error && (value = getopt_long(count, arguments, letters.items, longs.items,
						       NULL)) != -1;)
		error = apply(options, value, arguments[optind - 1]);
	vec_deinit(&longs);
	vec_deinit(&letters);
	if (!error && optind < count)
		options->launch = arguments + optind;
	return error;
}

bool options_have_target(const struct options *options)
{
	return options->all_cpus || options->target_words.count;
}

static struct error *complete(struct options *options)
{
	struct style *style = &options->style;
	bool annotating = options->command == COMMAND_ANNOTATE;

	if (options->rate.frequency && options->rate.period)
		return error_usage("-F and -c both set the rate; give only one");
	if (style->hide_kernel && style->hide_user)
		return error_usage("-K and -U together hide everything; give only one");
	if (annotating && !options->symbol)
		return error_usage(
			"annotate needs a function: symtop annotate SYMBOL --duration 5");
	if (annotating && !options->duration && !options->launch)
		return error_usage("annotate needs to know how long to sample: give --duration, or "
				   "-- COMMAND");
	if (!options->rate.period && !options->rate.frequency)
		options->rate.frequency = DEFAULT_FREQUENCY;
	if (options->zero)
		style->window = options->delay;
	if (!style->columns.count) {
		vec_push(&style->columns, column_of(FIELD_OBJECT));
		vec_push(&style->columns, column_of(FIELD_SYMBOL));
	}
	if (style->format == FORMAT_SCREEN &&
	    (annotating || options->duration || !isatty(STDOUT_FILENO)))
		style->format = FORMAT_TEXT;
	return NULL;
}

struct error *options_init(struct options *options, int count, char **arguments)
{
	const char *word = count > 1 ? arguments[1] : "";
	bool annotating = strcmp(word, "annotate") == 0;
	int skipped = annotating || strcmp(word, "top") == 0;

	*options = (struct options){
		.command = annotating ? COMMAND_ANNOTATE : COMMAND_MONITOR,
		.delay = SECOND,
		.style.window = 10 * SECOND,
	};
	if (strcmp(word, "stat") == 0 || strcmp(word, "list") == 0 || strcmp(word, "record") == 0 ||
	    strcmp(word, "report") == 0)
		return error_usage("there is no command '%s'; symtop has the monitor and annotate",
				   word);
	TRY(parse(options, count - skipped, arguments + skipped));
	return options->action == ACTION_RUN ? complete(options) : NULL;
}

void options_deinit(struct options *options)
{
	struct style *style = &options->style;

	vec_deinit(&style->columns);
	string_vec_deinit(&style->names.comms);
	string_vec_deinit(&style->names.objects);
	string_vec_deinit(&style->names.symbols);
	string_vec_deinit(&style->source_directories);
	string_vec_deinit(&options->target_words);
	target_deinit(&options->target);
	vec_deinit(&options->cpus);
	vec_deinit(&options->events);
}

void options_print_help(const struct options *options, FILE *out)
{
	fputs(options->command == COMMAND_ANNOTATE
		      ? "Usage: symtop annotate [OPTION]... SYMBOL [-- COMMAND...]\n"
			"Print a function's instructions and source, with the samples on each.\n\n"
		      : "Usage: symtop [OPTION]... [-- COMMAND...]\n"
			"       symtop annotate [OPTION]... SYMBOL [-- COMMAND...]\n"
			"Show the hottest functions on this machine, live. Press ? there for the "
			"keys.\n\n",
	      out);
	for (const struct option_spec *spec = option_specs; spec->name; spec++) {
		if (!spec->help || !(spec->commands & options->command))
			continue;

		int width = spec->letter ? fprintf(out, "  -%c, ", spec->letter)
					 : fprintf(out, "      ");

		width += fprintf(out, "--%s %s", spec->name, spec->argument ? spec->argument : "");
		fprintf(out, "%*s %s\n", MAX(29 - width, 0), "", spec->help);
	}
	fputs("\nExamples:\n"
	      "  sudo symtop                             the whole machine\n"
	      "  sudo symtop -p postgres                 a service, with all its processes\n"
	      "  symtop --format json -- make            a command, as one JSON report\n"
	      "  symtop annotate parse -- ./demo         the hot lines of one function\n",
	      out);
}
