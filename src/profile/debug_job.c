/* The worker's part of an annotation: lines, inlined calls and source files. */
#include "profile/annotation.h"

/* Of one function; beyond this, lines are shown without their text. */
#define MOST_SOURCE_BYTES (256u << 20)

static void read_sources(const struct debug_job *job, struct debug_info *debug)
{
	const struct file_access *access =
		job->place.origin ? &job->place.origin->access : &FILE_ACCESS_OWN;
	size_t bytes = 0;

	vec_foreach(path, &debug->table.files) {
		struct source_file file;

		source_file_init(&file, bytes < MOST_SOURCE_BYTES ? *path : "", access,
				 &job->directories);
		if (file.line_starts.count)
			bytes += vec_last(&file.line_starts);
		vec_push(&debug->sources, file);
	}
}

static void run(struct job *base)
{
	struct debug_job *job = CONTAINER_OF(base, struct debug_job, job);
	struct debug_info *debug = job->result = NEW(struct debug_info);
	struct lines *lines;
	AUTO_ERROR struct error *error = lines_open(&job->place, &lines);

	if (error) {
		debug->problem = TAKE(error->message);
		return;
	}
	lines_look_up(lines, job->addresses.items, job->addresses.count, true, &debug->table);
	lines_close(lines);
	if (!debug->table.files.count)
		debug->problem = xstrdup("the debug information does not cover this function");
	read_sources(job, debug);
}

void debug_info_destroy(struct debug_info *debug)
{
	if (!debug)
		return;
	vec_foreach(file, &debug->sources)
		source_file_deinit(file);
	vec_deinit(&debug->sources);
	line_table_deinit(&debug->table);
	free(debug->problem);
	free(debug);
}

static void destroy(struct job *base)
{
	struct debug_job *job = CONTAINER_OF(base, struct debug_job, job);

	place_deinit(&job->place);
	vec_deinit(&job->addresses);
	string_vec_deinit(&job->directories);
	debug_info_destroy(job->result);
	free(job);
}

struct debug_job *debug_job_create(const struct annotation *annotation,
				   const string_vec *directories)
{
	struct debug_job *job = NEW(struct debug_job);

	job->job = (struct job){ .run = run, .destroy = destroy };
	place_copy(&job->place, &annotation->place);
	vec_foreach(instruction, &annotation->listing.instructions)
		vec_push(&job->addresses, annotation->listing.start + instruction->offset);
	vec_foreach(directory, directories)
		vec_push(&job->directories, xstrdup(*directory));
	return job;
}
