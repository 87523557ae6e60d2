#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <unistd.h>

#include "base/signals.h"
#include "base/text.h"
#include "cli/run.h"

#define EXIT_USAGE 2

static void die_of_no_memory(void)
{
	signals_say_last_word();
	fputs("symtop: out of memory; if it is limited, raise the limit (ulimit -v)\n", stderr);
	_exit(EXIT_FAILURE);
}

static void prepare_process(void)
{
	/* A closed standard descriptor would be taken by a ring, and then written to. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			_exit(EXIT_FAILURE);
	setlocale(LC_CTYPE, "");
	alloc_on_failure(die_of_no_memory);
	/* Workers allocate what other threads free, and big tables should go back to the kernel. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, 256 << 10);
}

static int fail(const struct error *error)
{
	AUTO_FREE char *clean = text_clean(error->message);

	fprintf(stderr, "symtop: %s\n", clean);
	return error->usage ? EXIT_USAGE : EXIT_FAILURE;
}

static struct error *run_command(struct run *run, struct options *options)
{
	switch (options->command) {
	case COMMAND_ANNOTATE:
		return annotate_command(run, options);
	case COMMAND_STAT:
		return stat_command(run, options);
	case COMMAND_RECORD:
		return record_command(run, options);
	case COMMAND_LIST:
		return list_command(run, options);
	default:
		return monitor_command(run, options);
	}
}

int main(int count, char **arguments)
{
	struct options options;
	struct run run = { 0 };

	prepare_process();

	AUTO_ERROR struct error *error = options_init(&options, count, arguments);

	if (!error && options.action == ACTION_HELP)
		options_print_help(&options, stdout);
	else if (!error && options.action == ACTION_VERSION)
		puts(PACKAGE_STRING);
	else if (!error)
		error = run_command(&run, &options);

	int status = run_deinit(&run);

	options_deinit(&options);
	if (!error)
		return status;

	int failure = fail(error);

	return status ? status : failure;
}
