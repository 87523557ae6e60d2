#include "event/generic.h"

#include "base/text.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define TOOL(id) EVENT_TYPE_TOOL, TOOL_##id

static const struct generic {
	const char *name, *alias;
	uint32_t type;
	uint64_t config;
	const char *help;
} generics[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "CPU cycles: where the time goes" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "CPU time, by a timer; needs no PMU" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "instructions retired" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "misses, usually in the last-level cache" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
	  "accesses, usually to the last-level cache" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "mispredicted branches" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "branches retired" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "page faults of any kind" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults served from memory" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for a disk" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES),
	  "switches from one task to another" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS),
	  "moves of a task between CPUs" },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "a task's CPU time, by a timer" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
	  "unaligned accesses that the kernel fixed up" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS),
	  "instructions that the kernel emulated" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES),
	  "switches from one cgroup to another" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "cycles at the CPU's base frequency" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "bus cycles" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "cycles waiting to fetch or decode" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "cycles waiting for data or an execution unit" },
	{ "duration_time", NULL, TOOL(DURATION), "the time that has passed" },
	{ "busy_time", NULL, TOOL(BUSY), "CPU time, without idle time" },
	{ "user_time", NULL, TOOL(USER), "a command's CPU time in user mode" },
	{ "system_time", NULL, TOOL(SYSTEM), "a command's CPU time in the kernel" },
};

/* Before Linux 6.6, Arm takes no PMU with a generic event, so its own names stand in. */
static const char *const arm_names[PERF_COUNT_HW_MAX] = {
	[PERF_COUNT_HW_CPU_CYCLES] = "cpu_cycles",
	[PERF_COUNT_HW_INSTRUCTIONS] = "inst_retired",
	[PERF_COUNT_HW_CACHE_REFERENCES] = "l1d_cache",
	[PERF_COUNT_HW_CACHE_MISSES] = "l1d_cache_refill",
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "br_retired",
	[PERF_COUNT_HW_BRANCH_MISSES] = "br_mis_pred",
	[PERF_COUNT_HW_BUS_CYCLES] = "bus_cycles",
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stall_frontend",
	[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stall_backend",
};

/* A cache event is named by words. Each table is in the order of the kernel's enum. */
#define MOST_SPELLINGS 5

static const char *const operations[][MOST_SPELLINGS] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches", "speculative-read", "speculative-load" },
};

static const char *const results[][MOST_SPELLINGS] = {
	{ "refs", "reference", "ops", "access" },
	{ "misses", "miss" },
};

static const char *const caches[][MOST_SPELLINGS] = {
	{ "L1-dcache", "l1-d", "l1d", "l1-data" },
	{ "L1-icache", "l1-i", "l1i", "l1-instruction" },
	{ "LLC" },
	{ "dTLB", "d-tlb", "data-tlb" },
	{ "iTLB", "i-tlb", "instruction-tlb" },
	{ "branch", "branches", "bpu", "btb", "bpc" },
	{ "node" },
};

static const struct {
	const char *help;
	unsigned operations; /* a bit for each that the cache has */
} cache_facts[] = {
	{ "level 1 data cache", 7 }, { "level 1 instruction cache", 5 }, { "last-level cache", 7 },
	{ "data TLB", 7 },	     { "instruction TLB", 1 },		 { "branch predictor", 1 },
	{ "local NUMA node", 7 },
};

struct cache_event {
	size_t cache, operation, misses;
};

static bool exists(struct cache_event event)
{
	return cache_facts[event.cache].operations >> event.operation & 1;
}

static char *name_of(struct cache_event event)
{
	return xasprintf("%s-%s%s", caches[event.cache][0],
			 operations[event.operation][!event.misses], event.misses ? "-misses" : "");
}

/* Steps over one of the words and the hyphen after it. */
static bool take_word(const char **text, const char *const words[][MOST_SPELLINGS], size_t count,
		      size_t *found)
{
	for (size_t i = 0; i < count * MOST_SPELLINGS; i++) {
		const char *word = words[i / MOST_SPELLINGS][i % MOST_SPELLINGS];
		size_t length = word ? strlen(word) : 0;

		if (!word || strncasecmp(*text, word, length) != 0 ||
		    ((*text)[length] && ((*text)[length] != '-' || !(*text)[length + 1])))
			continue;
		*text += length + ((*text)[length] == '-');
		*found = i / MOST_SPELLINGS;
		return true;
	}
	return false;
}

static bool parse_cache_event(const char *text, struct cache_event *event)
{
	*event = (struct cache_event){ 0 };
	if (!take_word(&text, caches, ARRAY_SIZE(caches), &event->cache))
		return false;

	bool has_operation =
		take_word(&text, operations, ARRAY_SIZE(operations), &event->operation);

	take_word(&text, results, ARRAY_SIZE(results), &event->misses);
	if (!has_operation)
		take_word(&text, operations, ARRAY_SIZE(operations), &event->operation);
	return !*text && exists(*event);
}

static void add_on_hybrid(struct event *event, const struct pmu *pmu, uint32_t type,
			  uint64_t config)
{
	const char *own = type == PERF_TYPE_HARDWARE ? arm_names[config] : NULL;
	struct pmu_alias alias;

	if (own && pmu_find_alias(pmu, own, &alias) && text_starts_with(alias.terms, "event="))
		event_add_part(event, pmu, pmu->type,
			       strtoull(strchr(alias.terms, '=') + 1, NULL, 0));
	else
		event_add_part(event, pmu, type,
			       (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT | config);
}

static bool define(struct event *event, const struct pmu *only, const char *name, uint32_t type,
		   uint64_t config)
{
	bool hardware = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
	const pmu_vec *cores = hardware ? pmus_core() : &(pmu_vec){ 0 };

	if (only && !(hardware && only->is_core))
		return false;
	if (cores->count < 2)
		event_add_part(event, cores->count ? cores->items[0] : NULL, type, config);
	for (size_t i = 0; cores->count > 1 && i < cores->count; i++)
		if (!only || only == cores->items[i])
			add_on_hybrid(event, cores->items[i], type, config);
	event->attr.type = type;
	event->attr.config = config;
	snprintf(event->name, sizeof(event->name), "%s", name);
	event->needs_kernel =
		type == PERF_TYPE_SOFTWARE &&
		(config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		 config == PERF_COUNT_SW_CPU_MIGRATIONS || config == PERF_COUNT_SW_CGROUP_SWITCHES);
	if (event_is_clock(event) || event_is_tool(event)) {
		event->scale = event_is_clock(event) ? 1e-6 : 1;
		snprintf(event->unit, sizeof(event->unit), event_is_clock(event) ? "msec" : "ns");
	}
	return true;
}

bool generic_event_find(const struct pmu *only, const char *name, struct event *event)
{
	struct cache_event cache;

	for (size_t i = 0; i < ARRAY_SIZE(generics); i++) {
		const struct generic *generic = &generics[i];

		if (strcasecmp(name, generic->name) == 0 ||
		    (generic->alias && strcasecmp(name, generic->alias) == 0))
			return define(event, only, generic->name, generic->type, generic->config);
	}
	if (!parse_cache_event(name, &cache))
		return false;

	AUTO_FREE char *usual = name_of(cache);

	return define(event, only, usual, PERF_TYPE_HW_CACHE,
		      cache.cache | cache.operation << 8 | cache.misses << 16);
}

char *generic_event_name(uint32_t type, uint64_t config)
{
	struct cache_event cache = { config & 0xff, config >> 8 & 0xff, config >> 16 };

	for (size_t i = 0; i < ARRAY_SIZE(generics); i++)
		if (generics[i].type == type && generics[i].config == config &&
		    type != EVENT_TYPE_TOOL)
			return xstrdup(generics[i].name);
	return type == PERF_TYPE_HW_CACHE && cache.cache < ARRAY_SIZE(caches) &&
			       cache.operation < ARRAY_SIZE(operations) && cache.misses < 2
		       ? name_of(cache)
		       : NULL;
}

const char *generic_event_sysfs_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(generics); i++)
		if (generics[i].alias && strcasecmp(name, generics[i].name) == 0)
			return generics[i].alias;
	return name;
}

void generic_events_list(event_catalog *catalog)
{
	for (size_t i = 0; i < ARRAY_SIZE(generics); i++)
		vec_push(
			catalog,
			{ xstrdup(generics[i].name), xstrdup(generics[i].help), generics[i].alias,
			  generics[i].type == PERF_TYPE_HARDWARE ? KIND_HARDWARE : KIND_SOFTWARE });
	for (size_t i = 0; i < ARRAY_SIZE(caches) * ARRAY_SIZE(operations) * 2; i++) {
		struct cache_event event = { i / 2 / ARRAY_SIZE(operations),
					     i / 2 % ARRAY_SIZE(operations), i % 2 };

		if (exists(event))
			vec_push(catalog,
				 { name_of(event),
				   xasprintf("%s that %s the %s", operations[event.operation][1],
					     event.misses ? "miss" : "reach",
					     cache_facts[event.cache].help),
				   NULL, KIND_CACHE });
	}
}
