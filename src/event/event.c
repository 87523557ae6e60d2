#include "event/event.h"

const char *const event_common_names[] = {
	"cycles",    "cache-misses", "branch-misses",	 "instructions",
	"cpu-clock", "page-faults",  "context-switches", NULL,
};

void event_add_part(struct event *event, const struct pmu *pmu, uint32_t type, uint64_t config)
{
	if (event->part_count == EVENT_MOST_PARTS)
		return;
	event->parts[event->part_count++] = (struct event_part){ pmu, type, { config } };
	event_part_apply(event->parts, &event->attr);
}

const struct event_part *event_part_on(const struct event *event, int cpu)
{
	for (size_t i = 0; i < event->part_count; i++)
		if (pmu_is_on(event->parts[i].pmu, cpu))
			return &event->parts[i];
	return NULL;
}

void event_part_apply(const struct event_part *part, struct perf_event_attr *attr)
{
	attr->type = part->type;
	attr->config = part->config[0];
	attr->config1 = part->config[1];
	attr->config2 = part->config[2];
}

bool event_counts_alike(const struct event *a, const struct event *b)
{
	for (size_t i = 0; i < a->part_count; i++)
		if (a->parts[i].pmu != b->parts[i].pmu || a->parts[i].type != b->parts[i].type ||
		    memcmp(a->parts[i].config, b->parts[i].config, sizeof(a->parts[i].config)) != 0)
			return false;
	return a->part_count == b->part_count && a->whole_family == b->whole_family &&
	       a->attr.bp_type == b->attr.bp_type;
}

bool event_has_same_modes(const struct event *a, const struct event *b)
{
	return a->attr.exclude_user == b->attr.exclude_user &&
	       a->attr.exclude_kernel == b->attr.exclude_kernel &&
	       a->attr.exclude_host == b->attr.exclude_host;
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
	return event->attr.type != PERF_TYPE_SOFTWARE && event->attr.type != PERF_TYPE_TRACEPOINT &&
	       event->attr.type != PERF_TYPE_BREAKPOINT && !event_is_tool(event);
}

bool event_needs_counter(const struct event *event)
{
	return event_needs_pmu(event) && (!event->parts[0].pmu || event->parts[0].pmu->is_core);
}

bool event_is_tool(const struct event *event)
{
	return event->attr.type == EVENT_TYPE_TOOL;
}

bool event_is_uncore(const struct event *event)
{
	return event->parts[0].pmu && event->parts[0].pmu->is_uncore;
}

bool event_is_precise(const struct event *event)
{
	if (!event_needs_pmu(event))
		return !event_is_clock(event) && event->attr.type != PERF_TYPE_BREAKPOINT;
#if defined(__x86_64__) || defined(__i386__)
	return event->attr.precise_ip > 1;
#else
	/* Arm's PMU accepts any precision, and has none. */
	return false;
#endif
}

static bool is_on_pmu_with_slots(const struct event_part *part)
{
	char text[PMU_TEXT_SIZE];

	return part->pmu && part->type == part->pmu->type &&
	       pmu_read(part->pmu, "events/slots", text);
}

bool event_part_is_slots(const struct event_part *part)
{
	return part->config[0] == SLOTS_CONFIG && is_on_pmu_with_slots(part);
}

bool event_part_needs_slots(const struct event_part *part)
{
	return (part->config[0] & ~UINT64_C(0x700)) == 0x8000 && is_on_pmu_with_slots(part);
}
