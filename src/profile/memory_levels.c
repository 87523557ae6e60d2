/* What a PMU says of the memory that served an access. */
#include "profile/memory.h"

/* Level numbers that are newer than some of the headers that symtop is built with. */
#define NUMBER_L2_MISS_BUFFER 5
#define NUMBER_MEMORY_SIDE_CACHE 6
#define NUMBER_UNCACHED 8
#define NUMBER_CXL 9
#define NUMBER_IO 10

static enum level level_by_flags(unsigned flags)
{
	static const struct {
		unsigned flags;
		enum level level;
	} levels[] = {
		{ PERF_MEM_LVL_L1, LEVEL_L1 },
		{ PERF_MEM_LVL_LFB, LEVEL_FILL_BUFFER },
		{ PERF_MEM_LVL_L2, LEVEL_L2 },
		{ PERF_MEM_LVL_L3, LEVEL_L3 },
		{ PERF_MEM_LVL_LOC_RAM, LEVEL_RAM },
		{ PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, LEVEL_REMOTE_RAM },
		{ PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, LEVEL_REMOTE_CACHE },
		{ PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC, LEVEL_UNCACHED },
	};
	enum level found = LEVEL_UNKNOWN;

	/* Several flags mean one of those levels, which is no level that can be named. */
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		if (flags & levels[i].flags && found)
			return found < LEVEL_RAM && levels[i].level < LEVEL_RAM ? LEVEL_OTHER_CACHE
										: LEVEL_UNKNOWN;
		found = flags & levels[i].flags ? levels[i].level : found;
	}
	return found;
}

static enum level level_of(union perf_mem_data_src source)
{
	static const enum level by_number[16] = {
		[PERF_MEM_LVLNUM_L1] = LEVEL_L1,
		[PERF_MEM_LVLNUM_L2] = LEVEL_L2,
		[PERF_MEM_LVLNUM_L3] = LEVEL_L3,
		[PERF_MEM_LVLNUM_L4] = LEVEL_OTHER_CACHE,
		[NUMBER_L2_MISS_BUFFER] = LEVEL_FILL_BUFFER,
		[NUMBER_MEMORY_SIDE_CACHE] = LEVEL_OTHER_CACHE,
		[NUMBER_UNCACHED] = LEVEL_UNCACHED,
		[NUMBER_CXL] = LEVEL_FAR_MEMORY,
		[NUMBER_IO] = LEVEL_UNCACHED,
		[PERF_MEM_LVLNUM_ANY_CACHE] = LEVEL_OTHER_CACHE,
		[PERF_MEM_LVLNUM_LFB] = LEVEL_FILL_BUFFER,
		[PERF_MEM_LVLNUM_RAM] = LEVEL_RAM,
		[PERF_MEM_LVLNUM_PMEM] = LEVEL_FAR_MEMORY,
	};
	enum level level = by_number[source.mem_lvl_num];

	if (source.val && !(source.mem_op & (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE)))
		return LEVEL_NO_ACCESS;
	if (!level)
		level = level_by_flags(source.mem_lvl);
	else if (source.mem_remote && level <= LEVEL_RAM)
		level = level == LEVEL_RAM ? LEVEL_REMOTE_RAM : LEVEL_REMOTE_CACHE;
	if ((source.mem_lvl & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS)) != PERF_MEM_LVL_MISS)
		return level;
	return level == LEVEL_L1   ? LEVEL_L1_MISS
	       : level == LEVEL_L2 ? LEVEL_L2_MISS
	       : level == LEVEL_L3 ? LEVEL_L3_MISS
				   : LEVEL_UNKNOWN;
}

uint8_t memory_source(const struct sample_memory *memory)
{
	unsigned bits = memory->latency ? 64 - (unsigned)__builtin_clzll(memory->latency) : 0;

	return (uint8_t)(MIN(bits, LATENCY_CLASSES - 1) * 16 +
			 level_of((union perf_mem_data_src){ .val = memory->source }));
}

const char *level_name(enum level level)
{
	static const char *const names[LEVEL_COUNT] = {
		"unknown",     "L1",	  "fill buffer",  "L2",		"L3",
		"other cache", "RAM",	  "remote cache", "remote RAM", "CXL or PMEM",
		"uncached",    "L1 miss", "L2 miss",	  "L3 miss",	"no access",
	};

	return names[level];
}
