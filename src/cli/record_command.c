/* symtop record: the monitor's samples, to a file. */
#include "cli/run.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static void print_summary(const struct recorder *recorder, const char *path)
{
	const struct data_writer *writer = &recorder->writer;
	double size = (double)writer->header.data.size;
	AUTO_FREE char *clean = text_clean(path);

	fprintf(stderr, "symtop: wrote %" PRIu64 " samples, %" PRIu64 " lost", recorder->samples,
		recorder->lost);
	if (!writer->is_stream)
		fprintf(stderr, size < 1e6 ? ", to %s (%.0f kB)" : ", to %s (%.1f MB)", clean,
			size / (size < 1e6 ? 1e3 : 1e6));
	fputc('\n', stderr);
}

struct error *record_command(struct run *run, struct options *options)
{
	struct recorder *recorder = &run->recorder;

	recorder->arguments = options->arguments;
	TRY(data_writer_init(&recorder->writer, options->files.output));
	TRY(run_init(run, options, 0));
	if (file_ran_short())
		return error_create(FILE_SHORTAGE);
	/* Only now is it sure that there will be a recording to take the old one's place. */
	TRY(data_writer_commit(&recorder->writer));
	run_print_notes(run);
	run_wait_until_finished(run);
	monitor_destroy(TAKE(run->session.monitor));
	if (!file_ran_short())
		print_summary(recorder, options->files.output);
	TRY(recorder_finish(recorder));
	if (file_ran_short())
		return error_create("the recording is written, but lacks names: " FILE_SHORTAGE);

	AUTO_ERROR struct error *unkept = keepsakes_store(&recorder->keepsakes);

	if (unkept)
		fprintf(stderr, "symtop: %s\n", unkept->message);
	return NULL;
}
