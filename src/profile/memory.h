/* The memory that a sample touched: where it is in the process, and what served it how fast. */
#pragma once

#include "profile/walker.h"
#include "task/tasks.h"

enum level {
	LEVEL_UNKNOWN,
	LEVEL_L1,
	LEVEL_FILL_BUFFER,
	LEVEL_L2,
	LEVEL_L3,
	LEVEL_OTHER_CACHE,
	LEVEL_RAM,
	LEVEL_REMOTE_CACHE,
	LEVEL_REMOTE_RAM,
	LEVEL_FAR_MEMORY,
	LEVEL_UNCACHED,
	LEVEL_L1_MISS, /* all that is known is where it was not */
	LEVEL_L2_MISS,
	LEVEL_L3_MISS,
	LEVEL_NO_ACCESS,
	LEVEL_COUNT,
};

#define LATENCY_CLASSES 16

/* An entry's `source` has a level and a class of latency. */
uint8_t memory_source(const struct sample_memory *memory);

static inline enum level source_level(unsigned source)
{
	return source % 16;
}

/* 0 if it is not known; otherwise the latency has that many bits, or in the last class more. */
static inline unsigned source_latency(unsigned source)
{
	return source / 16;
}

const char *level_name(enum level level);

/* The kinds of memory that are no file. */
struct regions {
	struct object *heap, *stack, *shared, *anonymous, *kernel, *unknown;
};

void regions_init(struct regions *regions, struct objects *objects);
struct object *regions_find(const struct regions *regions, const char *path);

struct data_search {
	const struct regions *regions;
	const struct image *image;
	uint64_t address, time;
	bool exact; /* an address in no file stands for itself, and not for its mapping */

	struct walked_frame found;
	bool unmapped;
	const struct mapping *unread; /* whose file has yet to be looked at */
};

/* It only reads, so collectors may call it. */
void memory_search(struct data_search *search);
/* For the model thread, once the object is prepared. */
void memory_read_file(struct object *object);
/* What a location with LOCATION_DATA is in. The object must be loaded. */
struct function *memory_find_variable(struct object *object, uint64_t offset);
