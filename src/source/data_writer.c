#include "source/data_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

struct error *data_writer_init(struct data_writer *writer, const char *path)
{
	struct stat status;
	bool exists = stat(path, &status) == 0;

	*writer = (struct data_writer){ .path = xstrdup(path) };
	if (strcmp(path, "-") == 0) {
		writer->fd = file_dup(STDOUT_FILENO);
	} else if (exists && (!S_ISREG(status.st_mode) || text_starts_with(path, "/dev/std") ||
			      text_starts_with(path, "/dev/fd/") ||
			      fnmatch("/proc/*/fd/[0-9]*", path, FNM_PATHNAME) == 0)) {
		writer->fd = open(path, O_WRONLY | O_CLOEXEC);
	} else {
		writer->draft = xasprintf("%s.XXXXXX", path);
		writer->fd = mkostemp(writer->draft, O_CLOEXEC);
	}
	writer->is_stream = !writer->draft;
	if (writer->fd < 0) {
		REPLACE(writer->draft, NULL);
		return error_create("cannot write %s: %s; -o names another file", path,
				    strerror(errno));
	}
	return isatty(writer->fd)
		       ? error_usage("a recording is binary; send it to a file or a pipe")
		       : NULL;
}

void data_writer_deinit(struct data_writer *writer)
{
	if (!writer->path)
		return;
	if (writer->draft)
		unlink(writer->draft);
	vec_foreach(event, &writer->events)
		free(event->name);
	for (size_t i = 0; i < ARRAY_SIZE(writer->sections); i++)
		vec_deinit(&writer->sections[i]);
	vec_deinit(&writer->events);
	vec_deinit(&writer->pending);
	cleanup_close(&writer->fd);
	free(writer->draft);
	free(TAKE(writer->path));
}

struct error *data_writer_commit(struct data_writer *writer)
{
	AUTO_FREE char *old = xasprintf("%s.old", writer->path);

	if (!writer->draft)
		return NULL;
	if (rename(writer->path, old) < 0 && errno != ENOENT)
		return error_create("cannot keep %s as %s: %s; -o names another file", writer->path,
				    old, strerror(errno));
	if (rename(writer->draft, writer->path) < 0)
		return error_create("cannot write %s: %s", writer->path, strerror(errno));
	REPLACE(writer->draft, NULL);
	return NULL;
}

static size_t begin_record(byte_vec *bytes, uint32_t type, unsigned misc)
{
	struct perf_event_header header = { type, (uint16_t)misc, 0 };

	vec_append(bytes, &header, sizeof(header));
	return bytes->count - sizeof(header);
}

static void end_record(byte_vec *bytes, size_t start)
{
	bytes_pad(bytes, start);
	((struct perf_event_header *)(void *)(bytes->items + start))->size =
		(uint16_t)(bytes->count - start);
}

static void put_pair(byte_vec *bytes, int32_t first, int32_t second)
{
	bytes_put_u32(bytes, (uint32_t)first);
	bytes_put_u32(bytes, (uint32_t)second);
}

static void end_with_trailer(byte_vec *bytes, size_t start, const struct change *change,
			     size_t event)
{
	bytes_pad(bytes, start);
	put_pair(bytes, change->pid, change->tid);
	bytes_put_u64(bytes, change->time);
	bytes_put_u64(bytes, 0); /* the CPU */
	bytes_put_u64(bytes, event + 1);
	end_record(bytes, start);
}

static void put_string(byte_vec *bytes, const char *text)
{
	size_t start = bytes->count + sizeof(uint32_t);

	bytes_put_u32(bytes, (uint32_t)(strlen(text) / 8 + 1) * 8);
	bytes_put_text(bytes, text);
	bytes_pad(bytes, start);
}

void data_writer_add_event(struct data_writer *writer, const struct perf_event_attr *attr,
			   const char *name)
{
	struct written_event event = { *attr, xstrdup(name) };

	event.attr.sample_id_all = true;
	event.attr.read_format = PERF_FORMAT_ID;
	event.attr.mmap = event.attr.mmap2 = event.attr.comm = event.attr.comm_exec =
		!writer->events.count;
	vec_push(&writer->events, event);
}

static void put_file_header(struct data_writer *writer)
{
	struct data_header *header = &writer->header;
	byte_vec *bytes = &writer->pending;
	size_t count = writer->events.count;

	header->attr_size = sizeof(struct perf_event_attr) + sizeof(struct data_section);
	header->attrs = (struct data_section){ sizeof(*header) + count * sizeof(uint64_t),
					       count * header->attr_size };
	header->data.offset = header->attrs.offset + header->attrs.size;
	header->size = sizeof(*header);
	vec_append(bytes, header, sizeof(*header));
	for (size_t i = 0; i < count; i++)
		bytes_put_u64(bytes, i + 1);
	for (size_t i = 0; i < count; i++) {
		vec_append(bytes, &writer->events.items[i].attr, sizeof(struct perf_event_attr));
		bytes_put_u64(bytes, sizeof(*header) + i * sizeof(uint64_t));
		bytes_put_u64(bytes, sizeof(uint64_t));
	}
}

static void put_stream_header(struct data_writer *writer)
{
	const byte_vec *tracing = &writer->sections[FEATURE_TRACING_DATA];
	byte_vec *bytes = &writer->pending;
	size_t start;

	writer->header.size = DATA_PIPE_HEADER_SIZE;
	vec_append(bytes, &writer->header, DATA_PIPE_HEADER_SIZE);
	for (size_t i = 0; i < writer->events.count; i++) {
		start = begin_record(bytes, DATA_ATTR, 0);
		vec_append(bytes, &writer->events.items[i].attr, sizeof(struct perf_event_attr));
		bytes_put_u64(bytes, i + 1);
		end_record(bytes, start);
	}
	if (!tracing->count)
		return;
	start = begin_record(bytes, DATA_TRACING, 0);
	bytes_put_u32(bytes, (uint32_t)tracing->count);
	end_record(bytes, start);
	vec_append(bytes, tracing->items, tracing->count);
}

static void describe_run(struct data_writer *writer, unsigned cpus, char *const *arguments)
{
	byte_vec *sections = writer->sections;
	struct utsname system = { 0 };
	uint32_t count = 0;

	uname(&system);
	put_string(&sections[FEATURE_HOST], system.nodename);
	put_string(&sections[FEATURE_RELEASE], system.release);
	put_string(&sections[FEATURE_VERSION], PACKAGE_STRING);
	put_string(&sections[FEATURE_ARCHITECTURE], system.machine);
	put_pair(&sections[FEATURE_CPUS], (int32_t)sysconf(_SC_NPROCESSORS_CONF), (int32_t)cpus);
	while (arguments[count])
		count++;
	bytes_put_u32(&sections[FEATURE_COMMAND_LINE], count);
	for (; *arguments; arguments++)
		put_string(&sections[FEATURE_COMMAND_LINE], *arguments);
	put_pair(&sections[FEATURE_EVENTS], (int32_t)writer->events.count,
		 sizeof(struct perf_event_attr));
	for (size_t i = 0; i < writer->events.count; i++) {
		vec_append(&sections[FEATURE_EVENTS], &writer->events.items[i].attr,
			   sizeof(struct perf_event_attr));
		bytes_put_u32(&sections[FEATURE_EVENTS], 1);
		put_string(&sections[FEATURE_EVENTS], writer->events.items[i].name);
		bytes_put_u64(&sections[FEATURE_EVENTS], i + 1);
	}
	data_writer_describe_tracepoints(writer, &sections[FEATURE_TRACING_DATA]);
}

static void put_feature_record(struct data_writer *writer, unsigned feature)
{
	const byte_vec *section = &writer->sections[feature];
	size_t start = begin_record(&writer->pending, DATA_FEATURE, 0);

	bytes_put_u64(&writer->pending, feature);
	vec_append(&writer->pending, section->items, section->count);
	end_record(&writer->pending, start);
}

void data_writer_begin(struct data_writer *writer, unsigned cpus, char *const *arguments)
{
	byte_vec *bytes = &writer->pending;

	describe_run(writer, cpus, arguments);
	memcpy(writer->header.magic, DATA_MAGIC, sizeof(writer->header.magic));
	(writer->is_stream ? put_stream_header : put_file_header)(writer);
	for (unsigned feature = FEATURE_HOST; feature <= FEATURE_CPUS; feature++)
		put_feature_record(writer, feature);
	for (size_t i = 0; i < writer->events.count; i++) {
		size_t start = begin_record(bytes, DATA_EVENT_UPDATE, 0);

		bytes_put_u64(bytes, DATA_UPDATE_NAME);
		bytes_put_u64(bytes, i + 1);
		bytes_put_text(bytes, writer->events.items[i].name);
		end_record(bytes, start);
	}
}

static size_t put_map(byte_vec *bytes, const struct change *change)
{
	bool in_kernel = change->kind == CHANGE_KERNEL_MAP;
	size_t start = begin_record(
		bytes, in_kernel ? PERF_RECORD_MMAP : PERF_RECORD_MMAP2,
		in_kernel ? PERF_RECORD_MISC_KERNEL
			  : PERF_RECORD_MISC_USER |
				    (change->is_data ? PERF_RECORD_MISC_MMAP_DATA : 0u) |
				    (change->build_id_size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0u));

	put_pair(bytes, change->pid, change->tid);
	bytes_put_u64(bytes, change->start);
	bytes_put_u64(bytes, change->size);
	bytes_put_u64(bytes, change->offset);
	if (in_kernel)
		return start;
	if (change->build_id_size) {
		vec_append(bytes, ((uint8_t[4]){ change->build_id_size }), 4);
		vec_append(bytes, change->build_id, BUILD_ID_BYTES);
	} else {
		put_pair(bytes, (int32_t)major(change->device), (int32_t)minor(change->device));
		bytes_put_u64(bytes, change->inode);
		bytes_put_u64(bytes, change->generation);
	}
	put_pair(bytes, PROT_READ | (change->is_data ? PROT_WRITE : PROT_EXEC), MAP_PRIVATE);
	return start;
}

static size_t put_kernel_code(byte_vec *bytes, const struct change *change)
{
	size_t start = begin_record(bytes, PERF_RECORD_KSYMBOL, 0);
	uint16_t kind_and_flags[] = {
		text_starts_with(change->name, "bpf_") ? PERF_RECORD_KSYMBOL_TYPE_BPF
						       : PERF_RECORD_KSYMBOL_TYPE_OOL,
		change->kind == CHANGE_KERNEL_CODE_GONE ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0
	};

	bytes_put_u64(bytes, change->start);
	bytes_put_u32(bytes, (uint32_t)change->size);
	vec_append(bytes, kind_and_flags, sizeof(kind_and_flags));
	return start;
}

void data_writer_put_change(struct data_writer *writer, const struct change *change)
{
	byte_vec *bytes = &writer->pending;
	size_t start;

	switch (change->kind) {
	case CHANGE_FORK:
		start = begin_record(bytes, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC);
		put_pair(bytes, change->pid, change->parent_pid);
		put_pair(bytes, change->tid, change->parent_tid);
		bytes_put_u64(bytes, change->time);
		break;
	case CHANGE_RENAME:
	case CHANGE_EXEC:
		start = begin_record(bytes, PERF_RECORD_COMM,
				     change->kind == CHANGE_EXEC ? PERF_RECORD_MISC_COMM_EXEC : 0);
		put_pair(bytes, change->pid, change->tid);
		break;
	case CHANGE_MAP:
	case CHANGE_KERNEL_MAP:
		start = put_map(bytes, change);
		break;
	case CHANGE_KERNEL_CODE:
	case CHANGE_KERNEL_CODE_GONE:
		start = put_kernel_code(bytes, change);
		break;
	case CHANGE_CGROUP:
		start = begin_record(bytes, PERF_RECORD_CGROUP, 0);
		bytes_put_u64(bytes, change->cgroup);
		break;
	default:
		return;
	}
	if (change->name) {
		vec_append(bytes, change->name, strnlen(change->name, PATH_MAX - 1));
		vec_push(bytes, 0);
	}
	end_with_trailer(bytes, start, change, 0);
}

void data_writer_list_build_id(struct data_writer *writer, const struct change *change)
{
	bool in_kernel = change->kind == CHANGE_KERNEL_MAP;
	byte_vec *list = &writer->sections[FEATURE_BUILD_ID];
	size_t start = begin_record(
		list, DATA_BUILD_ID,
		DATA_ID_HAS_SIZE | (in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER));

	bytes_put_u32(list, UINT32_MAX); /* of no virtual machine */
	vec_append(list, change->build_id, BUILD_ID_BYTES);
	vec_append(list, ((uint8_t[4]){ change->build_id_size }), 4);
	bytes_put_text(list, in_kernel ? DATA_KERNEL_NAME : change->name);
	end_record(list, start);
	/* The kernel's mapping has no room for it. */
	if (in_kernel)
		vec_append(&writer->pending, list->items + start, list->count - start);
}

void data_writer_put_losses(struct data_writer *writer, size_t event, uint64_t time, uint64_t lost,
			    uint64_t throttles)
{
	struct change trailer = { .pid = -1, .tid = -1, .time = time };
	byte_vec *bytes = &writer->pending;

	if (lost) {
		size_t start = begin_record(bytes, PERF_RECORD_LOST, 0);

		bytes_put_u64(bytes, event + 1);
		bytes_put_u64(bytes, lost);
		end_with_trailer(bytes, start, &trailer, event);
	}
	for (; throttles; throttles--) {
		size_t start = begin_record(bytes, PERF_RECORD_THROTTLE, 0);

		bytes_put_u64(bytes, time);
		bytes_put_u64(bytes, event + 1);
		bytes_put_u64(bytes, event + 1);
		end_with_trailer(bytes, start, &trailer, event);
	}
}

void data_writer_end_round(struct data_writer *writer)
{
	end_record(&writer->pending, begin_record(&writer->pending, DATA_ROUND, 0));
}

static bool write_header(const struct data_writer *writer)
{
	return pwrite(writer->fd, &writer->header, sizeof(writer->header), 0) ==
	       sizeof(writer->header);
}

static uint64_t size_of_sections(const struct data_writer *writer)
{
	uint64_t size = 0;

	for (size_t i = 0; i < ARRAY_SIZE(writer->sections); i++)
		if (writer->sections[i].count)
			size += sizeof(struct data_section) + writer->sections[i].count;
	return size;
}

/* After a write that failed halfway: keeps the whole samples that leave room for the sections. */
static size_t keep_whole(struct data_writer *writer, const byte_vec *samples, uint64_t start)
{
	struct data_section *data = &writer->header.data;
	uint64_t reached = (uint64_t)lseek(writer->fd, 0, SEEK_CUR);
	uint64_t reserved = start + size_of_sections(writer);
	size_t kept = 0;

	for (size_t at = 0; at < samples->count; kept++) {
		at += ((const struct perf_event_header *)(const void *)(samples->items + at))->size;
		if (reserved + at > reached)
			break;
		data->size = start + at - data->offset;
	}
	return kept;
}

size_t data_writer_flush(struct data_writer *writer, const byte_vec *samples, size_t count)
{
	struct data_section *data = &writer->header.data;
	size_t pending = TAKE_OR(writer->pending.count, 0);

	if (writer->failure || pending + samples->count == 0)
		return 0;
	if (file_write(writer->fd, writer->pending.items, pending) &&
	    file_write(writer->fd, samples->items, samples->count)) {
		data->size = writer->is_stream
				     ? 0
				     : (uint64_t)lseek(writer->fd, 0, SEEK_CUR) - data->offset;
	} else {
		writer->failure = errno;
		count = writer->is_stream
				? 0
				: keep_whole(writer, samples, data->offset + data->size + pending);
	}
	if (data->size && !write_header(writer) && !writer->failure)
		writer->failure = errno;
	return count;
}

/* After a failure too: cutting off the torn records may have made room. */
static bool write_sections(struct data_writer *writer)
{
	uint64_t end = writer->header.data.offset + writer->header.data.size, offset = end;
	byte_vec *bytes = &writer->pending;

	bytes->count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(writer->sections); i++)
		offset += writer->sections[i].count ? sizeof(struct data_section) : 0;
	for (size_t i = 0; i < ARRAY_SIZE(writer->sections); i++) {
		if (!writer->sections[i].count)
			continue;
		writer->header.features[0] |= 1u << i;
		bytes_put_u64(bytes, offset);
		bytes_put_u64(bytes, writer->sections[i].count);
		offset += writer->sections[i].count;
	}
	for (size_t i = 0; i < ARRAY_SIZE(writer->sections); i++)
		vec_append(bytes, writer->sections[i].items, writer->sections[i].count);
	return ftruncate(writer->fd, (off_t)end) == 0 &&
	       lseek(writer->fd, (off_t)end, SEEK_SET) >= 0 &&
	       file_write(writer->fd, bytes->items, bytes->count) && write_header(writer);
}

struct error *data_writer_finish(struct data_writer *writer)
{
	if (writer->ended && !writer->failure) {
		bytes_put_u64(&writer->sections[FEATURE_SAMPLE_TIME], writer->began);
		bytes_put_u64(&writer->sections[FEATURE_SAMPLE_TIME], writer->ended);
		if (writer->is_stream)
			put_feature_record(writer, FEATURE_SAMPLE_TIME);
	}
	data_writer_flush(writer, &(byte_vec){ 0 }, 0);
	if (!writer->is_stream && writer->header.data.size && !write_sections(writer) &&
	    !writer->failure)
		writer->failure = errno;
	if (close(TAKE_FD(writer->fd)) < 0 && !writer->failure)
		writer->failure = errno;
	if (!writer->failure || writer->failure == EPIPE)
		return NULL;
	return error_create("cannot write all of %s: %s; %s", writer->path,
			    strerror(writer->failure),
			    writer->header.data.size ? "what is in it can be reported"
						     : "-o names another file");
}
