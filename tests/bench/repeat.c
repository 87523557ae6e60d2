/*
 * Makes a long recording of a short one, by repeating its samples with later times:
 *
 *	repeat FILE SAMPLES >LONGER
 *
 * FILE must be an uncompressed file of one event with times. Its processes never exit in the copy.
 */
#include <unistd.h>

#include "base/file.h"
#include "source/recording.h"

static void ignore_progress(const char *step, double done)
{
	(void)step;
	(void)done;
}

static void put(const void *bytes, size_t size)
{
	if (fwrite(bytes, 1, size, stdout) != size) {
		perror("repeat");
		exit(EXIT_FAILURE);
	}
}

static void put_sample(const struct recording *recording, const struct perf_event_header *record,
		       uint64_t later)
{
	static uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t)];
	uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;

	memcpy(words, record, record->size);
	words[1 + __builtin_popcountll(recording->events.items[0].attr.sample_type & before)] +=
		later;
	put(words, record->size);
}

/* Returns how many samples are still wanted. */
static uint64_t put_pass(const struct recording *recording, uint64_t pass, uint64_t wanted)
{
	static const struct perf_event_header round = { DATA_ROUND, 0, sizeof(round) };
	const struct perf_event_header *record;
	struct data_reader reader;

	data_reader_init(&reader, recording->fd, recording->data);
	while (wanted && (record = data_reader_next(&reader))) {
		if (record->type == PERF_RECORD_SAMPLE) {
			put_sample(recording, record, pass * (recording->end - recording->start));
			wanted--;
		} else if (record->type == DATA_ROUND ||
			   (!pass && record->type != PERF_RECORD_EXIT)) {
			put(record, record->size);
		}
	}
	put(&round, sizeof(round));
	data_reader_deinit(&reader);
	return wanted;
}

/* The sections after the data are listed by their offsets, which have moved. */
static void put_sections(const struct recording *recording, struct data_header *header)
{
	uint64_t end = header->data.offset + header->data.size;
	uint64_t moved = (uint64_t)ftello(stdout) - end;
	size_t size = (size_t)lseek(recording->fd, 0, SEEK_END) - end;
	AUTO_FREE struct data_section *listed = xmalloc(size);

	file_read_at(recording->fd, listed, size, end);
	for (int i = 0; i < __builtin_popcountll(header->features[0]); i++)
		listed[i].offset += moved;
	put(listed, size);
	header->data.size += moved;
	rewind(stdout);
	put(header, sizeof(*header));
}

int main(int count, char **arguments)
{
	struct recording recording;

	if (count != 3 || recording_init(&recording, arguments[1], ignore_progress) ||
	    !recording.samples) {
		fputs("usage: repeat FILE SAMPLES >LONGER\n", stderr);
		return EXIT_FAILURE;
	}

	AUTO_FREE struct data_header *header = xmalloc(recording.data.offset);

	file_read_at(recording.fd, header, recording.data.offset, 0);
	put(header, recording.data.offset);
	for (uint64_t pass = 0, wanted = strtoull(arguments[2], NULL, 10); wanted; pass++)
		wanted = put_pass(&recording, pass, wanted);
	put_sections(&recording, header);
	recording_deinit(&recording);
	return fclose(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
