/*
 * Metrics on made-up machines. Counts go by encoding, never by symtop's names, and the answers were
 * worked from the vendors' formulas without the tables under test.
 */
#include "unit/unit.h"

#include <inttypes.h>
#include <math.h>

#include "event/plan.h"

/* PMU types in sysfs.sh. Uncore counts are those of the first box's whole family. */
enum {
	GENERIC = 0,
	SOFTWARE = 1,
	CACHE = 3,
	CPU = 4,
	ARM = 8,
	MSR = 9,
	ATOM = 10,
	MEMORY = 20
};

#define ON(pmu, generic) ((uint64_t)(pmu) << 32 | (generic))
#define ABSENT (-1)

/* Lists end with a count of 0. Their first match holds, so one may be put before another. */
struct count {
	uint32_t type;
	uint64_t config;
	double value;
};

#define COUNTS(...) ((const struct count[]){ __VA_ARGS__, { 0, 0, 0 } })

/* clang-format off */
static const struct count anywhere[] = {
	{ GENERIC, 0, 1000e3 }, { GENERIC, 1, 1130e3 }, { GENERIC, 2, 48e3 }, { GENERIC, 3, 9040 },
	{ GENERIC, 4, 226e3 }, { GENERIC, 5, 4520 }, { GENERIC, 9, 800e3 }, { CACHE, 0, 400e3 },
	{ CACHE, 0x10000, 22e3 }, { CACHE, 1, 90e3 }, { CACHE, 0x10001, 2700 }, { CACHE, 2, 7000 },
	{ CACHE, 0x10002, 2800 }, { CACHE, 3, 452e3 }, { CACHE, 0x10003, 3390 },
	{ CACHE, 0x10004, 565 }, { SOFTWARE, 2, 70 }, { SOFTWARE, 3, 30 }, { SOFTWARE, 4, 11 },
	{ EVENT_TYPE_TOOL, TOOL_DURATION, 2e6 }, { EVENT_TYPE_TOOL, TOOL_BUSY, 400e3 }, { 0 },
};

/* Those that mean the same on all of Intel's big cores. */
static const struct count intel[] = {
	{ CPU, 0x19c, 610e3 }, { CPU, 0x2c2, 1270e3 }, { CPU, 0xc5, 4100 }, { CPU, 0x10401c3, 700 },
	{ CPU, 0x1c7, 50e3 }, { CPU, 0x4c7, 20e3 }, { CPU, 0x10c7, 7e3 }, { CPU, 0x40c7, 3e3 },
	{ 0 },
};

#define STALLS_BEFORE_SAPPHIRE_RAPIDS \
	{ CPU, 0x40004a3, 430e3 }, { CPU, 0x140014a3, 310e3 }, { CPU, 0xc000ca3, 240e3 }, \
	{ CPU, 0x50005a3, 190e3 }, { CPU, 0x60006a3, 130e3 }, { CPU, 0x2a6, 150e3 }, \
	{ CPU, 0x4a6, 170e3 }

static const struct count skylake[] = {
	STALLS_BEFORE_SAPPHIRE_RAPIDS, { CPU, 0x40a6, 37e3 }, { CPU, 0x10e, 1490e3 },
	{ CPU, 0x10d, 23e3 }, { CPU, 0x400019c, 97e3 }, { CPU, 0x4c2, 83e3 }, { CPU, 0x23c, 29e3 },
	{ CPU, 0x13c, 41e3 }, { CPU, 0x20010d, 39e3 }, { CPU, 0xff24, 56.5e3 },
	{ CPU, 0x3f24, 11.3e3 }, { MEMORY, 0x304, 160e3 }, { MEMORY, 0xc04, 50e3 }, { 0 },
};

static const struct count icelake[] = {
	STALLS_BEFORE_SAPPHIRE_RAPIDS, { CPU, 0x20040a6, 37e3 }, { CPU, 0x10e, 1490e3 },
	{ CPU, 0x400, 5000e3 }, { CPU, 0x8000, 1310e3 }, { CPU, 0x8100, 470e3 },
	{ CPU, 0x8200, 720e3 }, { CPU, 0x8300, 2460e3 }, { CPU, 0x100d, 19e3 },
	{ CPU, 0x104010d, 5300 }, { CPU, 0x500019c, 97e3 }, { CPU, 0x3079, 53e3 },
	{ CPU, 0x156, 210e3 }, { CPU, 0x1000156, 160e3 }, { CPU, 0x479, 390e3 },
	{ CPU, 0x2a4, 2530e3 }, { CPU, 0xe124, 33.9e3 }, { CPU, 0x2124, 5650 }, { 0 },
};

static const struct count sapphire_rapids[] = {
	{ CPU, 0x400, 6000e3 }, { CPU, 0x8000, 1310e3 }, { CPU, 0x8100, 470e3 },
	{ CPU, 0x8200, 720e3 }, { CPU, 0x8300, 3440e3 }, { CPU, 0x8400, 260e3 },
	{ CPU, 0x8500, 380e3 }, { CPU, 0x8600, 440e3 }, { CPU, 0x8700, 2150e3 },
	{ CPU, 0x10ad, 19e3 }, { CPU, 0x50021a6, 330e3 }, { CPU, 0x3000347, 250e3 },
	{ CPU, 0x5000547, 185e3 }, { CPU, 0x9000947, 45e3 }, { CPU, 0x20040a6, 37e3 },
	{ CPU, 0x2a4, 3510e3 }, { CPU, 0x600019c, 71e3 }, { CPU, 0x8a4, 410e3 },
	{ CPU, 0x10a4, 2230e3 }, { CPU, 0x1c2, 245e3 }, { CPU, 0x1ae, 1600e3 },
	{ CPU, 0xff24, 56.5e3 }, { CPU, 0x3f24, 11.3e3 }, { 0 },
};

static const struct count alder_lake[] = {
	{ GENERIC, ON(CPU, 0), 1000e3 }, { GENERIC, ON(CPU, 1), 1130e3 },
	{ GENERIC, ON(ATOM, 0), 400e3 }, { GENERIC, ON(ATOM, 1), 830e3 }, { ATOM, 0xc2, 910e3 },
	{ ATOM, 0x73, 180e3 }, { ATOM, 0x71, 520e3 }, { ATOM, 0x74, 390e3 },
	{ MEMORY, 0x20ff, 160e3 }, { MEMORY, 0x30ff, 50e3 }, { 0 },
};

static const struct count zen[] = {
	{ CPU, 0x1000001a0, 1450e3 }, { CPU, 0x7aa, 1780e3 }, { CPU, 0xc1, 1390e3 },
	{ CPU, 0xc3, 4100 }, { CPU, 0x1000060a0, 560e3 }, { CPU, 0x2d6, 480e3 },
	{ CPU, 0xa2d6, 110e3 }, { CPU, 0x1000000c2, 67e3 }, { CPU, 0xff64, 56.5e3 },
	{ CPU, 0x964, 11.3e3 }, { MEMORY, 0x10a, 160e3 }, { MEMORY, 0x20a, 50e3 },
	{ MSR, 1, 900e3 }, { MSR, 2, 600e3 }, { 0 },
};

static const struct count zen4[] = {
	{ CPU, 0x100001ea0, 2210e3 }, { CPU, 0x1060001a0, 170e3 }, { CPU, 0x96, 300 },
	{ CPU, 0x1f03, 310e3 }, { 0 },
};

static const struct count zen5[] = {
	{ CPU, 0x100001ea0, 4210e3 }, { CPU, 0x1080001a0, 170e3 }, { CPU, 0x19f, 300 },
	{ CPU, 0xf03, 310e3 }, { CPU, 0x8f03, 50e3 }, { CPU, 0xaf03, 92e3 }, { 0 },
};

static const struct count arm[] = {
	{ ARM, 0x10, 6200 }, { ARM, 0x3a, 1410e3 }, { ARM, 0x3b, 1660e3 }, { ARM, 0x3e, 1900e3 },
	{ ARM, 0x3d, 4300e3 }, { ARM, 0x3f, 6200e3 }, { ARM, 0x4005, 270e3 }, { ARM, 0x24, 460e3 },
	{ ARM, 0x16, 56.5e3 }, { ARM, 0x17, 11.3e3 }, { 0 },
};

static const struct count five_wide[] = { { ARM, 0x3d, 1450e3 }, { ARM, 0x3f, 3350e3 }, { 0 } };
/* clang-format on */

enum refusal {
	METRICS_REGISTER = 1, /* as when sampling */
	SLOTS = 2,
	BOTH_THREADS = 4,
	REF_CYCLES = 8,
};

struct bench {
	const char *machine;
	const struct count *lists[3];
	unsigned refusals;
};

static const struct bench on_skylake = { "skylake", { skylake, intel }, 0 };
static const struct bench on_icelake = { "icelake", { icelake, intel }, 0 };
static const struct bench on_sapphire_rapids = { "sapphire-rapids", { sapphire_rapids, intel }, 0 };
static const struct bench on_alder_lake = { "alder-lake",
					    { alder_lake, sapphire_rapids, intel },
					    0 };
static const struct bench on_zen3 = { "zen3", { zen }, 0 };
static const struct bench on_zen4 = { "zen4", { zen4, zen }, 0 };
static const struct bench on_zen5 = { "zen5", { zen5, zen }, 0 };
static const struct bench on_n1 = { "neoverse-n1", { arm }, 0 };
static const struct bench on_v1 = { "neoverse-v1", { arm }, 0 };

static bool accepts(const struct event_judge *judge, struct event *event)
{
	unsigned refusals = *(unsigned *)judge->context;
	const struct event_part *part = event->parts;

	return !((refusals & METRICS_REGISTER && event_part_needs_slots(part)) ||
		 (refusals & SLOTS && event_part_is_slots(part)) ||
		 (refusals & BOTH_THREADS && part->config[0] >> 21 & 1) ||
		 (refusals & REF_CYCLES && part->type == GENERIC && part->config[0] == 9));
}

#define JUDGE(refusals) (&(struct event_judge){ accepts, &(unsigned){ refusals } })

static struct plan plan_all(const struct bench *bench)
{
	struct plan plan = { 0 };

	use_machine(bench->machine);
	for (const struct metric *metric = metrics; metric->name; metric++)
		plan_add(&plan, metric, JUDGE(bench->refusals));
	return plan;
}

static double count_part(const struct bench *bench, const struct count *changes,
			 const struct event_part *part)
{
	const struct count *lists[] = { changes, bench->lists[0], bench->lists[1], bench->lists[2],
					anywhere };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		/* NOLINTNEXTLINE(clang-analyzer-core.*): it cannot follow floating point */
		for (const struct count *count = lists[i]; count && count->value != 0; count++)
			if (count->type == part->type && count->config == part->config[0])
				return count->value < 0 ? 0 : count->value;
	fail_msg("%s has no count of type %u, config %#" PRIx64, bench->machine, part->type,
		 part->config[0]);
	return NAN;
}

#define MOST_EVENTS 128

/* Counts what the named metric needs, or with NULL, what the top-down tree needs. */
static void feed(const struct bench *bench, const struct count *changes, const struct plan *plan,
		 const char *name, double counts[static MOST_EVENTS])
{
	assert_in_range(plan->events.count, 0, MOST_EVENTS);
	for (size_t i = 0; i < plan->events.count; i++) {
		const struct event *event = &plan->events.items[i];
		bool needed = false;

		vec_foreach(planned, &plan->metrics)
			if (name ? planned == plan_find(plan, name)
				 : metric_is_topdown(planned->metric))
				needed |= planned_uses(planned, i);
		counts[i] = needed ? 0 : NAN;
		for (size_t j = 0; needed && j < event->part_count; j++)
			counts[i] += count_part(bench, changes, &event->parts[j]) * event->scale;
	}
}

static void check(const struct bench *bench, const struct count *changes, const struct plan *plan,
		  const char *name, double expected)
{
	const struct planned_metric *planned = plan_find(plan, name);
	double counts[MOST_EVENTS];

	assert_non_null(metric_find(name));
	feed(bench, changes, plan, name, counts);

	double value = planned ? planned_value(planned, counts) : ABSENT;

	if (isnan(expected) ? !isnan(value) : !(fabs(value - expected) < 0.001))
		fail_msg("%s: %s is %.4f, not %.4f", bench->machine, name, value, expected);
}

static const char *const nodes[] = {
	"retiring",	      "bad_speculation", "frontend_bound",   "backend_bound",
	"memory_bound",	      "core_bound",	 "heavy_operations", "light_operations",
	"branch_mispredicts", "machine_clears",	 "fetch_latency",    "fetch_bandwidth",
	"l1_bound",	      "l2_bound",	 "l3_bound",	     "dram_bound",
	"store_bound",	      "smt_contention",
};

TEST(every_node_has_the_vendors_value)
{
	/* In the order of `nodes`. Those that are left out must be absent. */
	/* clang-format off */
	const struct {
		struct bench bench;
		double percent[ARRAY_SIZE(nodes)];
	} cases[] = {
		{ on_skylake,
		  { 31.75, 7.8, 15.25, 45.2, 23.376, 21.824,
		    5.575, 26.175, 6.663, 1.137, 9.7, 5.55, 7, 5, 6, 13, 3.7 } },
		{ { "skylake-smt", { skylake, intel }, 0 },
		  { 37.193, 8.727, 17.864, 36.216, 18.474, 17.741,
		    6.531, 30.662, 7.454, 1.273, 11.363, 6.501, 7, 5, 6, 13, 3.7 } },
		{ { "skylake-smt", { skylake, intel }, BOTH_THREADS },
		  { 37.193, 9.137, 17.864, 35.806, 18.265, 17.54,
		    6.531, 30.662, 7.805, 1.332, 11.363, 6.501, 7, 5, 6, 13, 3.7 } },
		{ on_icelake,
		  { 26.411, 9.326, 14.136, 50.127, 26.279, 23.848,
		    4.29, 22.122, 7.966, 1.36, 9.32, 4.816, 7, 5, 6, 13, 3.7 } },
		{ { "icelake", { COUNTS({ CPU, 0x400, 4990e3 }), icelake, intel },
		    METRICS_REGISTER },
		  { 25.451, 11.473, 11.844, 51.232, 26.925, 24.307,
		    4.168, 21.283, 9.8, 1.673, 9.339, 2.505, 7, 5, 6, 13, 3.7 } },
		{ { "icelake", { COUNTS({ CPU, 0x1a4, 4990e3 }), icelake, intel },
		    METRICS_REGISTER | SLOTS },
		  { 25.451, 11.473, 11.844, 51.232, 26.925, 24.307,
		    4.168, 21.283, 9.8, 1.673, 9.339, 2.505, 7, 5, 6, 13, 3.7 } },
		{ on_sapphire_rapids,
		  { 22.054, 8.229, 11.805, 57.912, 36.195, 21.717,
		    4.377, 17.677, 6.397, 1.832, 7.091, 4.714, 8, 6.5, 14, 4.5, 3.7 } },
		{ { "sapphire-rapids", { COUNTS({ CPU, 0x400, 5980e3 }), sapphire_rapids, intel },
		    METRICS_REGISTER },
		  { 21.237, 10.184, 9.883, 58.696, 37.291, 21.405,
		    4.097, 17.14, 6.856, 3.328, 6.806, 3.077, 8, 6.5, 14, 4.5, 3.7 } },
		{ on_alder_lake,
		  { 27.96, 8.423, 15.38, 48.237, 36.195, 21.717,
		    4.377, 17.677, 6.397, 1.832, 7.091, 4.714, 8, 6.5, 14, 4.5, 3.7 } },
		{ on_zen4,
		  { 23.167, 6.5, 24.167, 36.833, 8.441, 28.392,
		    1.117, 22.05, 6.057, 0.443, 17, 7.167, [17] = 9.333 } },
		{ on_zen5,
		  { 17.375, 4.875, 18.125, 52.625, 12.06, 40.565,
		    0.838, 16.537, 4.543, 0.332, 17, 1.125, [17] = 7 } },
		{ on_v1,
		  { 19.111, 5.869, 21.27, 53.75, 31.549, 22.201 } },
		{ { "neoverse-v2", { arm }, 0 },
		  { 19.111, 5.869, 23.13, 51.89, 30.457, 21.433 } },
		{ { "neoverse-n2", { five_wide, arm }, 0 },
		  { 28.03, 7.45, 37.38, 27.14, 15.93, 11.21 } },
		{ { "neoverse-n2-r0p0", { five_wide, arm }, 0 },
		  { 45.018, 10.462, 17.38, 27.14, 15.93, 11.21 } },
		{ on_zen3, { 0 } },
		{ on_n1, { 0 } },
		{ { "big-little", { 0 }, 0 }, { 0 } },
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct plan plan = plan_all(&cases[i].bench);

		for (size_t j = 0; j < ARRAY_SIZE(nodes); j++)
			check(&cases[i].bench, NULL, &plan, nodes[j],
			      cases[i].percent[j] > 0 ? cases[i].percent[j] : ABSENT);
		plan_deinit(&plan);
	}
}

/* A count below zero stands for zero. */
#define IDLE(type, config)                                                                         \
	{                                                                                          \
		type, config, -1                                                                   \
	}

TEST(other_metrics_and_odd_counts_have_their_values)
{
	const struct bench sampled_hybrid = { "alder-lake",
					      { alder_lake, sapphire_rapids, intel },
					      METRICS_REGISTER };
	const struct count *idle_atoms =
		COUNTS(IDLE(ATOM, 0xc2), IDLE(ATOM, 0x73), IDLE(ATOM, 0x71), IDLE(ATOM, 0x74));
	const struct count *idle_cores =
		COUNTS(IDLE(CPU, 0x400), IDLE(CPU, 0x8000), IDLE(CPU, 0x8100), IDLE(CPU, 0x8200),
		       IDLE(CPU, 0x8300), IDLE(CPU, 0x8700), IDLE(CPU, 0x10ad));
	const struct {
		const struct bench *bench;
		const struct count *changes;
		struct {
			const char *name;
			double value;
		} answers[20];
	} cases[] = {
		/* clang-format off */
		{ &on_skylake, NULL, { { "ipc", 1.13 }, { "cpi", 0.885 }, { "ghz", 2.5 },
		  { "turbo", 1.25 }, { "cpus", 0.2 }, { "cache_miss_rate", 18.833 },
		  { "cache_mpki", 8 }, { "l1d_miss_rate", 5.5 }, { "l1i_miss_rate", 3 },
		  { "llc_miss_rate", 40 }, { "branch_miss_rate", 2 }, { "branch_mpki", 4 },
		  { "dtlb_miss_rate", 0.75 }, { "dtlb_mpki", 3 }, { "itlb_mpki", 0.5 },
		  { "faults_per_second", 35000 }, { "switches_per_second", 15000 },
		  { "migrations_per_second", 5500 } } },
		{ &on_skylake, NULL, { { "uops_per_cycle", 1.27 },
		  { "uops_per_instruction", 1.124 }, { "uops_wasted", 14.765 },
		  { "l2_requests_pki", 50 }, { "l2_miss_rate", 20 }, { "l2_mpki", 10 },
		  { "mflops_dp", 71 }, { "vectorized", 37.5 }, { "memory_read", 5120 },
		  { "memory_write", 1600 }, { "memory_bandwidth", 6720 } } },
		{ &on_icelake, NULL, { { "uops_wasted", 14.765 }, { "l2_requests_pki", 30 },
		  { "l2_mpki", 5 }, { "mflops_dp", 71 }, { "memory_read", ABSENT } } },
		{ &on_sapphire_rapids, NULL, { { "uops_wasted", 20.625 },
		  { "l2_miss_rate", 20 } } },
		{ &on_alder_lake, NULL, { { "ipc", 1.4 }, { "ghz", 3.5 },
		  { "uops_per_cycle", 1.27 }, { "l2_mpki", 10 }, { "mflops_dp", 71 },
		  { "memory_bandwidth", 6720 } } },
		{ &on_zen3, NULL, { { "uops_per_cycle", 1.39 }, { "l2_miss_rate", 20 },
		  { "uops_wasted", ABSENT } } },
		{ &on_zen4, NULL, { { "uops_wasted", 21.910 }, { "mflops", 155 },
		  { "mflops_dp", ABSENT }, { "l2_requests_pki", 50 }, { "memory_read", 5120 },
		  { "memory_write", 1600 } } },
		{ &on_zen5, NULL, { { "mflops", 155 }, { "mflops_dp", 71 } } },
		{ &(struct bench){ "zen5", { zen }, REF_CYCLES }, NULL, { { "turbo", 1.5 } } },
		{ &on_n1, NULL, { { "l2_miss_rate", 20 }, { "uops_per_cycle", ABSENT } } },
		{ &on_v1, NULL, { { "uops_per_cycle", 1.41 }, { "uops_wasted", 15.060 } } },
		{ &sampled_hybrid, COUNTS({ CPU, 0x400, 5980e3 }), { { "retiring", 27.318 },
		  { "bad_speculation", 9.887 }, { "frontend_bound", 13.922 } } },
		{ &on_alder_lake, idle_atoms, { { "retiring", 22.054 },
		  { "frontend_bound", 11.805 } } },
		{ &on_alder_lake, idle_cores, { { "retiring", 45.5 }, { "frontend_bound", 26 },
		  { "memory_bound", NAN } } },
		{ &on_skylake, COUNTS(IDLE(GENERIC, 0)), { { "ipc", NAN }, { "retiring", NAN } } },
		{ &on_skylake, COUNTS({ CPU, 0x19c, NAN }), { { "backend_bound", NAN },
		  { "retiring", 31.75 } } },
		{ &on_skylake, COUNTS({ CPU, 0x19c, 4100e3 }), { { "frontend_bound", 100 },
		  { "backend_bound", 0 } } },
		/* clang-format on */
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct plan plan = plan_all(cases[i].bench);

		for (size_t j = 0; cases[i].answers[j].name; j++)
			check(cases[i].bench, cases[i].changes, &plan, cases[i].answers[j].name,
			      cases[i].answers[j].value);
		plan_deinit(&plan);
	}
}

TEST(a_hybrid_says_which_cores_a_metric_is_of)
{
	struct plan plan = plan_all(&on_alder_lake);

	assert_null(plan_find(&plan, "ipc")->only);
	assert_null(plan_find(&plan, "backend_bound")->only);
	assert_string_equal(plan_find(&plan, "memory_bound")->only->name, "cpu_core");
	plan_deinit(&plan);
}

TEST(the_bottleneck_comes_with_the_event_that_locates_it)
{
	const struct {
		const struct bench *bench;
		const struct count *changes;
		const char *node;
		uint32_t type;
		uint64_t config, config1;
		size_t parts;
	} cases[] = {
		{ &on_skylake, NULL, "dram_bound", CPU, 0x20d1, 0, 1 },
		{ &on_sapphire_rapids, NULL, "l3_bound", CPU, 0x4d1, 0, 1 },
		{ &on_skylake, COUNTS({ CPU, 0x19c, 2000e3 }, { CPU, 0x400019c, 400e3 }),
		  "fetch_latency", CPU, 0x1c6, 0x400406, 1 },
		{ &on_skylake, COUNTS({ CPU, 0x10e, 3000e3 }), "branch_mispredicts", CPU, 0xc5, 0,
		  1 },
		{ &on_skylake,
		  COUNTS({ CPU, 0x10e, 3100e3 }, { CPU, 0x2c2, 3000e3 }, { GENERIC, 1, 2900e3 },
			 { CPU, 0x19c, 200e3 }),
		  "retiring", GENERIC, 1, 0, 1 },
		{ &on_skylake,
		  COUNTS({ CPU, 0x10e, 2800e3 }, { CPU, 0x2c2, 2600e3 }, { CPU, 0x19c, 500e3 }),
		  NULL, 0, 0, 0, 0 },
		{ &on_alder_lake, NULL, "l3_bound", CPU, 0x4d1, 0, 1 },
		{ &on_alder_lake, COUNTS({ ATOM, 0x73, 9000e3 }, { CPU, 0x8500, 100e3 }),
		  "bad_speculation", GENERIC, ON(CPU, 5), 0, 2 },
		{ &on_zen4, NULL, "core_bound", GENERIC, 0, 0, 1 },
		{ &on_zen5, COUNTS({ CPU, 0xa2d6, 400e3 }), "memory_bound", CPU, 0xa2d6, 0, 1 },
		{ &on_v1, NULL, "memory_bound", ARM, 0x4005, 0, 1 },
		{ &on_zen3, NULL, NULL, 0, 0, 0, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct plan plan = plan_all(cases[i].bench);
		double counts[MOST_EVENTS];
		struct event event = { 0 };

		feed(cases[i].bench, cases[i].changes, &plan, NULL, counts);

		const struct planned_metric *found = plan_bottleneck(&plan, counts);

		assert_string_equal(found ? found->metric->name : "none",
				    cases[i].node ? cases[i].node : "none");
		assert_true(!found ||
			    plan_find_locator(found->metric, JUDGE(METRICS_REGISTER), &event));
		assert_int_equal(event.part_count, cases[i].parts);
		assert_int_equal(event.parts[0].type, cases[i].type);
		assert_int_equal(event.parts[0].config[0], cases[i].config);
		assert_int_equal(event.parts[0].config[1], cases[i].config1);
		plan_deinit(&plan);
	}
}

TEST(metrics_are_derived_only_from_events_that_belong_together)
{
	static const struct {
		const char *machine, *events, *metrics;
	} cases[] = {
		{ "skylake", "cycles,instructions", " cpus ghz ipc cpi" },
		{ "skylake", "cycles:u,instructions:u", " ipc cpi" },
		{ "skylake", "cycles:u,instructions:k", "" },
		{ "skylake", "cycles:u,instructions", " cpus" },
		{ "skylake", "cycles:Gu,instructions:Hu", "" },
		{ "skylake", "cycles:k,instructions:u,branches:u,branch-misses:k", "" },
		{ "skylake", "branches:k,cycles:u,branch-misses:k,faults:u",
		  " branch_miss_rate faults_per_second" },
		{ "skylake", "{rff24,cpu/event=0x24,umask=0x3f/}:u", " l2_miss_rate" },
		{ "skylake", "cas_count_read", " cpus memory_read" },
		{ "skylake", "uncore_imc_0/cas_count_read/", " cpus" },
		{ "zen4", "msr/aperf/,msr/mperf/", " cpus turbo" },
		{ "alder-lake", "cpu_core/cycles/,cpu_atom/instructions/", " cpus" },
		{ "alder-lake", "cpu_atom/cycles/,cpu_atom/instructions/", " cpus ipc cpi" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *names = xstrdup("");
		struct plan plan = { 0 };

		use_machine(cases[i].machine);
		assert_null(event_parse_list(cases[i].events, &plan.events));

		size_t given = plan.events.count;

		plan_derive(&plan);
		vec_foreach(planned, &plan.metrics)
			REPLACE(names, xasprintf("%s %s", names, planned->metric->name));
		assert_string_equal(names, cases[i].metrics);
		for (size_t j = given; j < plan.events.count; j++)
			assert_true(event_is_tool(&plan.events.items[j]));
		plan_deinit(&plan);
	}
}

TEST(a_derived_ratio_takes_the_counts_of_one_mode)
{
	struct plan plan = { 0 };

	use_machine("skylake");
	assert_null(event_parse_list("cycles:k,instructions:u,cycles:u", &plan.events));
	plan_derive(&plan);
	assert_true(planned_value(plan_find(&plan, "ipc"), (double[]){ 7, 30, 20 }) == 1.5);
	plan_deinit(&plan);
}

TEST(every_metric_can_be_had_somewhere)
{
	struct plan plan = plan_all(&on_skylake);
	metric_vec others = { 0 };

	for (const struct metric *metric = metrics; metric->name; metric++)
		if (!plan_find(&plan, metric->name))
			vec_push(&others, metric);
	plan_deinit(&plan);
	plan = plan_all(&on_zen5);
	vec_foreach(metric, &others)
		if (!plan_find(&plan, (*metric)->name))
			fail_msg("no machine has %s", (*metric)->name);
	plan_deinit(&plan);
	vec_deinit(&others);
}

/* The events of all forms of all metrics, and those that locate the nodes. */
static event_vec events_in_use(void)
{
	static const unsigned forms[] = { 0, METRICS_REGISTER | SLOTS | BOTH_THREADS };
	event_vec events = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct plan plan = { .events = events };

		for (const struct metric *metric = metrics; metric->name; metric++) {
			struct event locator;

			plan_add(&plan, metric, JUDGE(forms[i]));
			if (!i && plan_find_locator(metric, JUDGE(0), &locator))
				vec_push(&plan.events, locator);
		}
		events = TAKE_OR(plan.events, (event_vec){ 0 });
		plan_deinit(&plan);
	}
	return events;
}

/* NULL where libpfm4 4.13 lacks the event or encodes it wrongly. */
static const char *libpfm_spelling(const char *table, const char *name)
{
	static const char *const others[][3] = {
		{ "skx", "uops_retired.slots", "uops_retired.retire_slots" },
		{ "skx", "uops_retired.macro_fused", NULL },
		{ "skx", "frontend_retired.latency_ge_4",
		  "frontend_retired.idq_4_bubbles:fe_thres=4" },
		{ "skx icx spr", "idq_uops_not_delivered.cycles_0_uops_deliv.core",
		  "idq_uops_not_delivered.cycles_0_uops_deliv_core" },
		{ "icx spr", "topdown.backend_bound_slots", NULL },
		{ "spr", "topdown.br_mispredict_slots", NULL },
		{ "spr", "topdown.memory_bound_slots", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (strstr(others[i][0], table) && strcmp(others[i][1], name) == 0)
			return others[i][2];
	return name;
}

TEST(intels_names_have_libpfm4s_encodings)
{
	static const char *const tables[][2] = { { "skylake-smt", "skx" },
						 { "icelake", "icx" },
						 { "sapphire-rapids", "spr" } };

#ifndef __x86_64__
	skip();
#endif
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		use_machine(tables[i][0]);

		event_vec events = events_in_use();
		size_t compared = 0;

		vec_foreach(ours, &events) {
			const char *name = libpfm_spelling(tables[i][1], ours->name);
			struct event theirs;

			if (!name || !strchr(ours->name, '.'))
				continue;

			AUTO_FREE char *full = xasprintf("%s::%s", tables[i][1], name);
			AUTO_ERROR struct error *error = event_parse(full, &theirs);

			if (error || !event_counts_alike(ours, &theirs))
				fail_msg("libpfm4 does not have %s as %#" PRIx64, full,
					 ours->parts[0].config[0]);
			compared++;
		}
		assert_in_range(compared, 25, MOST_EVENTS);
		vec_deinit(&events);
	}
}

RUN_TESTS(cmocka_unit_test(every_node_has_the_vendors_value),
	  cmocka_unit_test(other_metrics_and_odd_counts_have_their_values),
	  cmocka_unit_test(a_hybrid_says_which_cores_a_metric_is_of),
	  cmocka_unit_test(the_bottleneck_comes_with_the_event_that_locates_it),
	  cmocka_unit_test(metrics_are_derived_only_from_events_that_belong_together),
	  cmocka_unit_test(a_derived_ratio_takes_the_counts_of_one_mode),
	  cmocka_unit_test(every_metric_can_be_had_somewhere),
	  cmocka_unit_test(intels_names_have_libpfm4s_encodings))
