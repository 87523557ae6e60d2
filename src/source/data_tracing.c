/* The description of tracepoints that perf wants in a recording: version 0.6 of trace.dat's. */
#include "source/data_writer.h"

#include <endian.h>
#include <unistd.h>

#include "base/file.h"
#include "event/tracepoint.h"

#define LARGEST_FORMAT 65536

static void put_file(byte_vec *bytes, const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/events/%s", folder, name);
	AUTO_FREE char *text = xmalloc(LARGEST_FORMAT);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	size_t size = file ? fread(text, 1, LARGEST_FORMAT, file) : 0;

	bytes_put_u64(bytes, size);
	vec_append(bytes, text, size);
}

static void put_tracepoint(byte_vec *bytes, const char *folder, const char *name)
{
	AUTO_FREE char *copy = xstrdup(name);
	char *rest = copy;
	const char *system = strsep(&rest, ":"), *event = strsep(&rest, ":");
	AUTO_FREE char *format = xasprintf("%s/%s/format", system, event ? event : "");

	bytes_put_text(bytes, system);
	bytes_put_u32(bytes, 1);
	put_file(bytes, folder, format);
}

void data_writer_describe_tracepoints(const struct data_writer *writer, byte_vec *bytes)
{
	static const char magic[] = "\027\010\104tracing0.6";
	AUTO_FREE char *folder = tracepoints_folder();
	uint32_t count = 0;

	vec_foreach(event, &writer->events)
		count += event->attr.type == PERF_TYPE_TRACEPOINT;
	if (!count || !folder)
		return;
	bytes_put_text(bytes, magic);
	vec_push(bytes, BYTE_ORDER == BIG_ENDIAN);
	vec_push(bytes, sizeof(long));
	bytes_put_u32(bytes, (uint32_t)getpagesize());
	bytes_put_text(bytes, "header_page");
	put_file(bytes, folder, "header_page");
	bytes_put_text(bytes, "header_event");
	put_file(bytes, folder, "header_event");
	bytes_put_u32(bytes, 0); /* ftrace's own events */
	bytes_put_u32(bytes, count);
	vec_foreach(event, &writer->events)
		if (event->attr.type == PERF_TYPE_TRACEPOINT)
			put_tracepoint(bytes, folder, event->name);
	/* The kernel's symbols, printk's formats and the saved commands are all empty. */
	bytes_put_u32(bytes, 0);
	bytes_put_u32(bytes, 0);
	bytes_put_u64(bytes, 0);
	bytes_pad(bytes, 0);
}
