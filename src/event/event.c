#include "event/event.h"

#include <ctype.h>

#include "base/text.h"
#include "event/vendor.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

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
};

/* Both in the order of the kernel's enums. */
static const struct {
	const char *singular, *plural;
} cache_operations[] = { { "load", "loads" }, { "store", "stores" }, { "prefetch", "prefetches" } };

static const struct {
	const char *name, *help;
	unsigned operations; /* a bit for each that the cache has */
} caches[] = {
	{ "L1-dcache", "level 1 data cache", 7 }, { "L1-icache", "level 1 instruction cache", 5 },
	{ "LLC", "last-level cache", 7 },	  { "dTLB", "data TLB", 7 },
	{ "iTLB", "instruction TLB", 1 },	  { "branch", "branch predictor", 1 },
	{ "node", "local NUMA node", 7 },
};

#define CACHE_EVENT_COUNT (ARRAY_SIZE(caches) * ARRAY_SIZE(cache_operations) * 2)

const char *const event_common_names[] = {
	"cycles",    "cache-misses", "branch-misses",	 "instructions",
	"cpu-clock", "page-faults",  "context-switches", NULL,
};

struct cache_event {
	char name[48], help[64];
	uint64_t config;
};

/* False where that cache lacks that operation. */
static bool cache_event_at(size_t index, struct cache_event *event)
{
	size_t misses = index % 2;
	size_t operation = index / 2 % ARRAY_SIZE(cache_operations);
	size_t cache = index / 2 / ARRAY_SIZE(cache_operations);

	snprintf(event->name, sizeof(event->name), "%s-%s%s", caches[cache].name,
		 misses ? cache_operations[operation].singular : cache_operations[operation].plural,
		 misses ? "-misses" : "");
	snprintf(event->help, sizeof(event->help), "%s %s the %s",
		 cache_operations[operation].plural, misses ? "that miss" : "that reach",
		 caches[cache].help);
	event->config = cache | operation << 8 | misses << 16;
	return caches[cache].operations >> operation & 1;
}

static bool define(struct event *event, const char *name, uint32_t type, uint64_t config)
{
	snprintf(event->name, sizeof(event->name), "%s", name);
	event->attr.type = type;
	event->attr.config = config;
	event->needs_kernel =
		type == PERF_TYPE_SOFTWARE &&
		(config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		 config == PERF_COUNT_SW_CPU_MIGRATIONS || config == PERF_COUNT_SW_CGROUP_SWITCHES);
	return true;
}

static bool find_generic(const char *name, struct event *event)
{
	struct cache_event cache;

	for (size_t i = 0; i < ARRAY_SIZE(generics); i++) {
		const struct generic *generic = &generics[i];

		if (strcasecmp(name, generic->name) == 0 ||
		    (generic->alias && strcasecmp(name, generic->alias) == 0))
			return define(event, generic->name, generic->type, generic->config);
	}
	for (size_t i = 0; i < CACHE_EVENT_COUNT; i++)
		if (cache_event_at(i, &cache) && strcasecmp(name, cache.name) == 0)
			return define(event, cache.name, PERF_TYPE_HW_CACHE, cache.config);
	return false;
}

/* Cuts perf's modifiers off the name and returns them. libpfm4's own, such as :c=1, stay. */
static const char *cut_modifiers(char *name)
{
	char *colon = strrchr(name, ':');

	if (!colon || colon[1 + strspn(colon + 1, "uUkKpP")])
		return "";
	*colon = '\0';
	return colon + 1;
}

static struct error *apply_modifiers(struct event *event, const char *modifiers)
{
	bool user = strpbrk(modifiers, "uU"), kernel = strpbrk(modifiers, "kK");
	unsigned precision = 0;

	for (const char *letter = modifiers; *letter; letter++)
		precision += *letter == 'p';
	if (precision > 3)
		return error_usage("%s:%s asks for too much precision; :ppp is the most",
				   event->name, modifiers);
	if (user || kernel) {
		event->attr.exclude_user = !user;
		event->attr.exclude_kernel = !kernel;
		event->attr.exclude_hv = true;
	}
	if (event->needs_kernel && event->attr.exclude_kernel)
		return error_usage("%s happen only in the kernel; leave out :u", event->name);
	event->needs_kernel |= kernel && !user;
	/* The kernel takes a precision for a software event, and ignores it. */
	if (event_needs_pmu(event) && strpbrk(modifiers, "pP")) {
		event->best_precision = strchr(modifiers, 'P');
		event->attr.precise_ip = event->best_precision ? 3 : precision & 3;
	}

	size_t length = strlen(event->name);

	if (*modifiers)
		snprintf(event->name + length, sizeof(event->name) - length, ":%s", modifiers);
	return NULL;
}

struct error *event_parse(const char *text, struct event *event)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *name = text_trim(copy);

	if (strlen(name) >= EVENT_NAME_SIZE)
		return error_usage("an event's name is at most %d characters long",
				   EVENT_NAME_SIZE - 1);

	if (strpbrk(name, "{}/"))
		return error_usage("'%s': perf's {groups} and pmu/terms/ are not supported; give "
				   "events by name",
				   name);

	const char *modifiers = cut_modifiers(name);

	*event = (struct event){ .attr.size = sizeof(event->attr) };
	if (!find_generic(name, event)) {
		TRY(vendor_event_encode(name, &event->attr));
		define(event, name, event->attr.type, event->attr.config);
	}
	return apply_modifiers(event, modifiers);
}

bool event_is_clock(const struct event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

bool event_is_cycles(const struct event *event)
{
	return event->attr.type == PERF_TYPE_HARDWARE &&
	       (event->attr.config == PERF_COUNT_HW_CPU_CYCLES ||
		event->attr.config == PERF_COUNT_HW_REF_CPU_CYCLES);
}

bool event_needs_pmu(const struct event *event)
{
	return event->attr.type != PERF_TYPE_SOFTWARE && event->attr.type != PERF_TYPE_TRACEPOINT;
}

bool event_is_precise(const struct event *event)
{
	if (!event_needs_pmu(event))
		return !event_is_clock(event);
#if defined(__x86_64__) || defined(__i386__)
	return event->attr.precise_ip > 1;
#else
	/* Arm's PMU accepts any precision, and has none. */
	return false;
#endif
}

void event_catalog_init(event_catalog *catalog)
{
	struct cache_event cache;

	*catalog = (event_catalog){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(generics); i++)
		vec_push(catalog, { xstrdup(generics[i].name), xstrdup(generics[i].help),
				    generics[i].alias, true });
	for (size_t i = 0; i < CACHE_EVENT_COUNT; i++)
		if (cache_event_at(i, &cache))
			vec_push(catalog, { xstrdup(cache.name), xstrdup(cache.help), NULL, true });
	vendor_events_list(catalog);
}

void event_catalog_deinit(event_catalog *catalog)
{
	vec_foreach(entry, catalog) {
		free(entry->name);
		free(entry->help);
	}
	vec_deinit(catalog);
}
