#include "event/metric.h"

#include <math.h>

#include "base/text.h"

const struct metric_set metric_sets[] = {
	{ "ipc", "instructions a cycle, and the clock rate" },
	{ "cache", "miss rates of the level 1 and last-level caches" },
	{ "branch", "how often branches are mispredicted" },
	{ "tlb", "misses in the data and instruction TLBs" },
	{ "uops", "micro-operations issued, retired and wasted" },
	{ "topdown", "what the pipeline waits for: frontend, backend or bad speculation" },
	{ "flops_dp", "floating-point operations a second, in double precision" },
	{ "l2cache", "requests and misses in the level 2 cache" },
	{ "mem", "the whole machine's memory bandwidth" },
	{ "system", "CPU use, page faults, context switches and migrations; needs no PMU" },
	{ NULL, NULL },
};

#define PLAIN(name, sets, title, unit, words, notable)                                             \
	{                                                                                          \
		name, " " sets " ", title, UNIT_##unit, words, notable, NULL, NULL                 \
	}
#define NODE(name, parent, title, unit, words, notable, meaning)                                   \
	{                                                                                          \
		name, " topdown ", title, UNIT_##unit, words, notable, parent, meaning             \
	}

/* clang-format off */
const struct metric metrics[] = {
	PLAIN("cpus", "system", NULL, RATE, "CPUs utilized", 0),
	PLAIN("ghz", "ipc", NULL, NUMBER, "GHz", 0),
	PLAIN("turbo", "ipc", NULL, NUMBER, "times the base frequency", 0),
	PLAIN("ipc", "ipc", "IPC", NUMBER, "insn per cycle", 0.3),
	PLAIN("cpi", "ipc", NULL, NUMBER, "cycles per insn", 0),

	PLAIN("cache_miss_rate", "cache", "Miss%", PERCENT, "of all cache refs", 10),
	PLAIN("cache_mpki", "cache", "MPKI", NUMBER, "cache misses per 1000 insn", 1),
	PLAIN("l1d_miss_rate", "cache", "L1 miss%", PERCENT, "of all L1-dcache accesses", 5),
	PLAIN("llc_miss_rate", "", "LLC miss%", PERCENT, "of all LL-cache accesses", 10),
	PLAIN("l1i_miss_rate", "", "L1i miss%", PERCENT, "of all L1-icache accesses", 5),
	PLAIN("l2_requests_pki", "l2cache", NULL, NUMBER, "L2 requests per 1000 insn", 1),
	PLAIN("l2_miss_rate", "l2cache", "L2 miss%", PERCENT, "of all L2 requests miss", 10),
	PLAIN("l2_mpki", "l2cache", "L2 MPKI", NUMBER, "L2 misses per 1000 insn", 1),
	PLAIN("branch_miss_rate", "branch", "Br miss%", PERCENT, "of all branches", 2),
	PLAIN("branch_mpki", "branch", "Br MPKI", NUMBER, "branch misses per 1000 insn", 1),
	PLAIN("dtlb_miss_rate", "", "dTLB miss%", PERCENT, "of all dTLB cache accesses", 1),
	PLAIN("dtlb_mpki", "tlb", "dTLB MPKI", NUMBER, "dTLB misses per 1000 insn", 0.5),
	PLAIN("itlb_mpki", "tlb", "iTLB MPKI", NUMBER, "iTLB misses per 1000 insn", 0.5),

	PLAIN("uops_per_cycle", "uops", "UPC", NUMBER, "uops retired per cycle", 0.3),
	PLAIN("uops_per_instruction", "uops", "UPI", NUMBER, "uops retired per insn", 1),
	PLAIN("uops_wasted", "uops", "Wasted%", PERCENT, "of issued uops never retire", 20),
	PLAIN("mflops_dp", "flops_dp", "DP MFLOPS", RATE, "MFLOP/s in double precision", 10),
	PLAIN("mflops", "flops_dp", "MFLOPS", RATE, "MFLOP/s in any precision", 10),
	PLAIN("vectorized", "flops_dp", "Vector%", PERCENT, "of DP instructions are packed", 20),
	PLAIN("memory_read", "mem", NULL, RATE, "MB/s read from memory", 0),
	PLAIN("memory_write", "mem", NULL, RATE, "MB/s written to memory", 0),
	PLAIN("memory_bandwidth", "mem", NULL, RATE, "MB/s of memory traffic", 0),

	PLAIN("faults_per_second", "system", NULL, RATE, "page faults a second", 0),
	PLAIN("switches_per_second", "system", NULL, RATE, "context switches a second", 0),
	PLAIN("migrations_per_second", "system", NULL, RATE, "migrations a second", 0),

	/* `notable` is where Intel's method says that a node is worth a look. */
	NODE("retiring", NULL, "Retire", SLOTS, "retiring", 70,
	     "The pipeline is busy with useful work; to go faster, run fewer instructions or vectorize."),
	NODE("heavy_operations", "retiring", NULL, SLOTS, "heavy operations", 10,
	     "Much of the work is instructions of several uops or microcode, such as string moves, "
	     "gathers or denormal assists."),
	NODE("light_operations", "retiring", NULL, SLOTS, "light operations", 60, NULL),
	NODE("bad_speculation", NULL, "BadSpec", SLOTS, "bad speculation", 15,
	     "Work is thrown away after wrong guesses, mostly at branches."),
	NODE("branch_mispredicts", "bad_speculation", NULL, SLOTS, "branch mispredicts", 10,
	     "Branches are mispredicted; make them predictable, or compute without them."),
	NODE("machine_clears", "bad_speculation", NULL, SLOTS, "machine clears", 10,
	     "The pipeline is flushed, typically by false sharing or by code that changes itself."),
	NODE("frontend_bound", NULL, "Front", SLOTS, "frontend bound", 15,
	     "The CPU waits for instructions to be fetched and decoded; the hot code is large or scattered."),
	NODE("fetch_latency", "frontend_bound", NULL, SLOTS, "fetch latency", 10,
	     "Fetching stalls on instruction cache and TLB misses; try profile-guided layout or huge pages for code."),
	NODE("fetch_bandwidth", "frontend_bound", NULL, SLOTS, "fetch bandwidth", 10,
	     "Decoding cannot keep up; the hot loops are too large or too full of jumps for the uop cache."),
	NODE("backend_bound", NULL, "Back", SLOTS, "backend bound", 20,
	     "Instructions wait for data or for an execution unit."),
	NODE("memory_bound", "backend_bound", NULL, SLOTS, "memory bound", 20,
	     "Instructions wait for loads and stores; keep the data smaller and closer together."),
	NODE("l1_bound", "memory_bound", NULL, CYCLES, "L1 bound", 10,
	     "Loads that hit L1 still stall, on TLB misses, chains of loads or failed store forwarding."),
	NODE("l2_bound", "memory_bound", NULL, CYCLES, "L2 bound", 5,
	     "Loads wait for the L2 cache; work on blocks that fit in L1."),
	NODE("l3_bound", "memory_bound", NULL, CYCLES, "L3 bound", 5,
	     "Loads wait for the L3 cache or for another core; look for shared lines and large working sets."),
	NODE("dram_bound", "memory_bound", NULL, CYCLES, "DRAM bound", 10,
	     "Loads miss every cache and wait for memory; shrink the data, or prefetch it."),
	NODE("store_bound", "memory_bound", NULL, CYCLES, "store bound", 20,
	     "The store buffer is full; stores miss the cache, or fight over lines with other cores."),
	NODE("core_bound", "backend_bound", NULL, SLOTS, "core bound", 10,
	     "Instructions wait for each other or for a unit such as the divider; shorten the chains."),
	NODE("smt_contention", NULL, "SMT", SLOTS, "SMT contention", 25,
	     "The core's other thread takes the slots; give the work cores of its own."),
	{ NULL, NULL, NULL, 0, NULL, 0, NULL, NULL },
};
/* clang-format on */

const struct metric *metric_find(const char *name)
{
	for (const struct metric *metric = metrics; metric->name; metric++)
		if (strcasecmp(metric->name, name) == 0)
			return metric;
	return NULL;
}

const struct metric_set *metric_set_find(const char *name)
{
	/* perf's names for the first levels. */
	if (strcasecmp(name, "TopdownL1") == 0 || strcasecmp(name, "TopdownL2") == 0)
		name = "topdown";
	for (const struct metric_set *set = metric_sets; set->name; set++)
		if (strcasecmp(set->name, name) == 0)
			return set;
	return NULL;
}

static struct error *explain_unknown(const char *name)
{
	string_vec names = { 0 };

	for (const struct metric_set *set = metric_sets; set->name; set++)
		vec_push(&names, xstrdup(set->name));
	for (const struct metric *metric = metrics; metric->name; metric++)
		if (!metric_set_find(metric->name))
			vec_push(&names, xstrdup(metric->name));

	AUTO_FREE char *nearest = text_nearest(name, &names);

	string_vec_deinit(&names);
	return nearest ? error_usage("unknown metric '%s'; did you mean %s?", name, nearest)
		       : error_usage("unknown metric '%s'; symtop list metric has the sets", name);
}

static void add(metric_vec *chosen, const struct metric *metric)
{
	size_t at = vec_bisect(other, chosen, *other < metric);

	if (at == chosen->count || chosen->items[at] != metric)
		vec_splice(chosen, at, 0, &metric, 1);
}

struct error *metrics_add_named(metric_vec *chosen, const char *name)
{
	const struct metric_set *set = metric_set_find(name);

	if (!set && !metric_find(name))
		return explain_unknown(name);
	if (!set) {
		add(chosen, metric_find(name));
		return NULL;
	}

	AUTO_FREE char *word = xasprintf(" %s ", set->name);

	for (const struct metric *metric = metrics; metric->name; metric++)
		if (strstr(metric->sets, word))
			add(chosen, metric);
	return NULL;
}

bool metric_is_topdown(const struct metric *metric)
{
	return metric->unit == UNIT_SLOTS || metric->unit == UNIT_CYCLES;
}

bool metric_is_percent(const struct metric *metric)
{
	return metric->unit == UNIT_PERCENT || metric_is_topdown(metric);
}

int metric_depth(const struct metric *metric)
{
	int depth = 0;

	for (; metric->parent; depth++)
		metric = metric_find(metric->parent);
	return depth;
}

const char *metric_text(char buffer[static 16], const struct metric *metric, double value)
{
	if (isnan(value))
		snprintf(buffer, 16, "-");
	else if (metric_is_percent(metric))
		snprintf(buffer, 16, "%.1f%%", value);
	else if (value >= 999.5)
		text_magnitude(buffer, value);
	else
		snprintf(buffer, 16, "%.*f", value < 9.995 ? 2 : value < 99.95, value);
	return buffer;
}
