#include "source/data_reader.h"

#include <unistd.h>
#include <zstd.h>

/* It holds the largest record, and stays in a core's own cache. */
#define BUFFER_SIZE (192u << 10)
#define LARGEST_RECORD 65536

#define CUT_SHORT "ends within a record"
#define DAMAGED "is damaged"

void data_reader_init(struct data_reader *reader, int fd, struct data_section data)
{
	*reader = (struct data_reader){
		.fd = fd,
		.offset = data.offset,
		.end = data.offset + data.size,
		.file.bytes = xmalloc(BUFFER_SIZE),
		.current = &reader->file,
		.aligned = xmalloc(LARGEST_RECORD),
	};
}

void data_reader_deinit(struct data_reader *reader)
{
	free(reader->file.bytes);
	free(reader->unpacked.bytes);
	free(reader->aligned);
	ZSTD_freeDCtx(reader->unpacker);
}

static size_t count_left(const struct data_buffer *buffer)
{
	return buffer->end - buffer->at;
}

uint64_t data_reader_position(const struct data_reader *reader)
{
	return reader->offset - count_left(&reader->file);
}

static void make_room(struct data_buffer *buffer)
{
	memmove(buffer->bytes, buffer->bytes + buffer->at, count_left(buffer));
	buffer->end -= TAKE_OR(buffer->at, 0);
}

/* Returns whether it got any more. */
static bool read_more(struct data_reader *reader)
{
	struct data_buffer *file = &reader->file;

	make_room(file);

	ssize_t size = pread(reader->fd, file->bytes + file->end,
			     MIN(BUFFER_SIZE - file->end, reader->end - reader->offset),
			     (off_t)reader->offset);

	if (size < 0)
		reader->problem = "cannot be read";
	else if (!size && (count_left(file) || count_left(&reader->unpacked) ||
			   reader->offset < reader->end))
		reader->problem = CUT_SHORT;
	if (size <= 0)
		return false;
	file->end += (size_t)size;
	reader->offset += (size_t)size;
	return true;
}

/* One stream runs through all the compressed records, and a record may lie across two. */
static void unpack_more(struct data_reader *reader)
{
	struct data_buffer *unpacked = &reader->unpacked;

	if (!cursor_left(&reader->packed) && !reader->may_have_more) {
		reader->current = &reader->file;
		return;
	}
	make_room(unpacked);

	ZSTD_inBuffer in = { reader->packed.at, cursor_left(&reader->packed), 0 };
	ZSTD_outBuffer out = { unpacked->bytes, BUFFER_SIZE, unpacked->end };

	if (ZSTD_isError(ZSTD_decompressStream(reader->unpacker, &out, &in)))
		reader->problem = "has compressed data that is damaged";
	cursor_take(&reader->packed, in.pos);
	unpacked->end = out.pos;
	reader->may_have_more = out.pos == out.size;
}

static void begin_unpacking(struct data_reader *reader, uint32_t type, struct cursor body)
{
	if (type == DATA_PADDED_COMPRESSED) {
		uint64_t size = cursor_u64(&body);

		body = cursor_over(body.at, MIN(size, cursor_left(&body)));
	}
	if (!reader->unpacker) {
		reader->unpacker = alloc_check(ZSTD_createDCtx());
		reader->unpacked.bytes = xmalloc(BUFFER_SIZE);
	}
	reader->packed = body;
	reader->current = &reader->unpacked;
}

static void skip_trace(struct data_reader *reader, uint32_t type, struct cursor body)
{
	uint64_t size = type == DATA_TRACING ? cursor_u32(&body) : cursor_u64(&body);
	uint64_t position = data_reader_position(reader);

	if (size > reader->end - position) {
		reader->problem = CUT_SHORT;
	} else if (size <= count_left(&reader->file)) {
		reader->file.at += size;
	} else {
		reader->file.at = reader->file.end;
		reader->offset = position + size;
	}
	reader->trace_bytes += type == DATA_AUX_TRACE ? size : 0;
}

/* Takes the current buffer's next record if it is whole. Returns it if it is for the caller. */
static const struct perf_event_header *take_record(struct data_reader *reader, bool *ended)
{
	struct data_buffer *buffer = reader->current;
	const uint8_t *start = buffer->bytes + buffer->at;
	struct perf_event_header header = { .size = UINT16_MAX };
	bool in_file = buffer == &reader->file;

	if (count_left(buffer) >= sizeof(header))
		memcpy(&header, start, sizeof(header));
	if (header.size < sizeof(header)) {
		reader->problem = DAMAGED;
		return NULL;
	}
	if (header.size > count_left(buffer)) {
		if (in_file)
			*ended = !read_more(reader);
		else
			unpack_more(reader);
		return NULL;
	}

	struct cursor body = cursor_at(cursor_over(start, header.size), sizeof(header));

	buffer->at += header.size;
	if (in_file && (header.type == DATA_COMPRESSED || header.type == DATA_PADDED_COMPRESSED))
		begin_unpacking(reader, header.type, body);
	else if (in_file && (header.type == DATA_TRACING || header.type == DATA_AUX_TRACE))
		skip_trace(reader, header.type, body);
	else
		return (uintptr_t)start % sizeof(uint64_t)
			       ? memcpy(reader->aligned, start, header.size)
			       : (const void *)start;
	return NULL;
}

const struct perf_event_header *data_reader_refill(struct data_reader *reader)
{
	const struct perf_event_header *record = NULL;

	for (bool ended = false; !record && !ended && !reader->problem;)
		record = take_record(reader, &ended);
	return record;
}
