/* A perf.data file, all the way to a report. The input's size chooses the report. */
#include "fuzz/fuzz.h"

#include "cli/run.h"

static const char *const reports[] = {
	"--format=text",      "--format=json --sort=comm,pid,tid,cpu,cgroup,dso,sym",
	"--format=folded",    "--format=pprof",
	"--format=csv --mem",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = file_from_memory(data, size);
	/* The paths in a recording are looked for only among the seeds' own programs. */
	AUTO_FREE char *line = xasprintf("symtop report -i /proc/self/fd/%d --symfs=root %s", fd,
					 reports[size % ARRAY_SIZE(reports)]);
	char *arguments[16] = { 0 };
	struct options options;
	struct run run = { 0 };
	int count = 0;

	for (char *rest = line; rest;)
		arguments[count++] = strsep(&rest, " ");

	AUTO_ERROR struct error *usage = options_init(&options, count, arguments);

	assert(!usage);
	error_destroy(monitor_command(&run, &options));
	run_deinit(&run);
	options_deinit(&options);
	return 0;
}
