/*
 * The records of a perf.data file, in the order in which they were written. It unpacks compressed
 * ones and steps over trace data, in buffers of a fixed size. The file is read, never mapped.
 */
#pragma once

#include "source/data_format.h"

struct data_buffer {
	uint8_t *bytes;
	size_t at, end;
};

struct data_reader {
	int fd;
	uint64_t offset, end; /* of the next read, and of the data */
	struct data_buffer file, unpacked;
	struct data_buffer *current;
	struct ZSTD_DCtx_s *unpacker;
	struct cursor packed; /* what it has yet to take in */
	bool may_have_more;
	uint64_t *aligned;

	const char *problem; /* why it ended early, or NULL */
	uint64_t trace_bytes;
};

void data_reader_init(struct data_reader *reader, int fd, struct data_section data);
void data_reader_deinit(struct data_reader *reader);

/* The file's offset after the last whole record. */
uint64_t data_reader_position(const struct data_reader *reader);

const struct perf_event_header *data_reader_refill(struct data_reader *reader);

/* NULL at the end. A record is valid until the next call. */
static inline const struct perf_event_header *data_reader_next(struct data_reader *reader)
{
	struct data_buffer *buffer = reader->current;
	size_t left = buffer->end - buffer->at;

	if (left < sizeof(struct perf_event_header) || buffer->at % sizeof(uint64_t))
		return data_reader_refill(reader);

	const struct perf_event_header *record = (const void *)(buffer->bytes + buffer->at);

	if (record->type >= DATA_FIRST || record->size < sizeof(*record) || record->size > left)
		return data_reader_refill(reader);
	buffer->at += record->size;
	return record;
}
