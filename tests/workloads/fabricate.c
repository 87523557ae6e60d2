/*
 * Writes a recording, in the form for pipes, of a machine that is not here. Each line of its input
 * makes records, and numbers are as in C:
 *
 *	event TYPE CONFIG NAME
 *	text FEATURE TEXT		3 is the host's name and 4 the kernel's release
 *	kernel START SIZE
 *	kernel-id BYTE			a build id of twenty such bytes
 *	process PID NAME
 *	map PID START SIZE PATH
 *	user|system COUNT EVENT PID IP [ADDRESS SOURCE LATENCY]
 *	lost COUNT
 *	trace BYTES			of AUX data
 *	record TYPE SIZE		SIZE is only claimed; the record has 16 bytes
 *
 * It shares no code with symtop, so that the two cannot agree on a mistake.
 */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
	struct perf_event_header header;
	uint64_t words[128];
} record;
static size_t used;
static uint64_t events, now = 1000000000;
static char *rest; /* of the line */

static uint64_t number(void)
{
	return strtoull(rest, &rest, 0);
}

static void word(uint64_t value)
{
	record.words[used++] = value;
}

static void bytes(const void *from, size_t size)
{
	memcpy(record.words + used, from, size);
	used += (size + 7) / 8;
}

static void text(const char *from)
{
	from += strspn(from, " ");
	bytes(from, strlen(from) + 1);
}

static void task(uint64_t pid)
{
	word(pid << 32 | (uint32_t)pid);
}

static void put(uint32_t type, uint16_t misc)
{
	record.header = (struct perf_event_header){ type, misc, (uint16_t)(8 + 8 * used) };
	fwrite(&record, record.header.size, 1, stdout);
	memset(&record, 0, sizeof(record));
	used = 0;
}

static void put_with_trailer(uint32_t type, uint16_t misc)
{
	task(0);
	word(now++);
	word(1);
	put(type, misc);
}

static void make_event(void)
{
	struct perf_event_attr attr = {
		.type = (uint32_t)number(),
		.size = sizeof(attr),
		.sample_period = 1000,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT |
			       PERF_SAMPLE_DATA_SRC,
		.sample_id_all = 1,
	};

	attr.config = number();
	bytes(&attr, sizeof(attr));
	word(++events);
	put(64, 0);
	word(2); /* an update of its name */
	word(events);
	text(rest);
	put(78, 0);
}

static void make_text(void)
{
	struct {
		uint32_t size;
		char text[60];
	} string = { sizeof(string.text), "" };

	word(number());
	snprintf(string.text, sizeof(string.text), "%s", rest + 1);
	bytes(&string, sizeof(string));
	put(80, 0);
}

static void make_kernel(void)
{
	uint64_t start = number();

	task(UINT32_MAX);
	word(start);
	word(number());
	word(start);
	text("[kernel.kallsyms]_text");
	put_with_trailer(PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);
}

static void make_kernel_id(void)
{
	struct {
		int32_t pid;
		uint8_t id[24];
		char path[20];
	} entry = { -1, { 0 }, "[kernel.kallsyms]" };

	memset(entry.id, (int)number(), 20);
	bytes(&entry, sizeof(entry));
	put(67, PERF_RECORD_MISC_KERNEL);
}

static void make_process(void)
{
	task(number());
	text(rest);
	put_with_trailer(PERF_RECORD_COMM, 0);
}

static void make_map(void)
{
	task(number());
	word(number());
	word(number());
	word(0);
	text(rest);
	put_with_trailer(PERF_RECORD_MMAP, PERF_RECORD_MISC_USER);
}

static void make_samples(uint16_t mode)
{
	uint64_t count = number(), event = number(), pid = number(), ip = number();
	uint64_t address = number(), source = number(), latency = number();

	for (; count; count--) {
		word(event + 1);
		word(ip);
		task(pid);
		word(now += 1000000);
		word(address);
		word(latency);
		word(source);
		put(PERF_RECORD_SAMPLE, mode);
	}
}

static void make_user(void)
{
	make_samples(PERF_RECORD_MISC_USER);
}

static void make_system(void)
{
	make_samples(PERF_RECORD_MISC_KERNEL);
}

static void make_lost(void)
{
	word(1);
	word(number());
	put_with_trailer(PERF_RECORD_LOST, 0);
}

static void make_trace(void)
{
	uint64_t size = number();

	word(size);
	used += 4;
	put(71, 0);
	for (uint64_t i = 0; i < size && i < 1000000; i++)
		putchar(PERF_RECORD_SAMPLE);
}

static void make_record(void)
{
	record.header.type = (uint32_t)number();
	record.header.size = (uint16_t)number();
	fwrite(&record, 16, 1, stdout);
}

int main(void)
{
	static const struct {
		const char *name;
		void (*make)(void);
	} kinds[] = {
		{ "event", make_event },     { "text", make_text },
		{ "kernel", make_kernel },   { "kernel-id", make_kernel_id },
		{ "process", make_process }, { "map", make_map },
		{ "user", make_user },	     { "system", make_system },
		{ "lost", make_lost },	     { "trace", make_trace },
		{ "record", make_record },
	};
	char line[512];

	fwrite("PERFILE2", 8, 1, stdout);
	fwrite(&(uint64_t){ 16 }, 8, 1, stdout);
	while (fgets(line, sizeof(line), stdin)) {
		size_t kind = 0;

		line[strcspn(line, "\n")] = '\0';
		rest = line;

		const char *name = strsep(&rest, " ");

		while (strcmp(name, kinds[kind].name) != 0)
			if (++kind == sizeof(kinds) / sizeof(*kinds))
				return EXIT_FAILURE;
		kinds[kind].make();
	}
	return EXIT_SUCCESS;
}
