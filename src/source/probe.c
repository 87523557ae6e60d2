#include "source/probe.h"

#include "source/counters.h"
#include "source/sampler.h"

static struct error *probe_counting(const struct machine *machine, const struct event *event)
{
	struct counter_scope scope = { .paused = true };
	struct counters counters;

	/* Without a PMU there is nothing to ask, and the first event on a task is slow to open. */
	if (event_needs_counter(event) && machine_lacks_pmu())
		return error_create("%s", machine_lacks_pmu());
	if (!machine->cpu_wide)
		vec_push(&scope.threads, 0);
	for (size_t i = 0; machine->cpu_wide && i < event->part_count; i++) {
		int cpu = machine_cpu_of(&machine->cpus, event->parts[i].pmu);

		if (cpu >= 0)
			vec_push(&scope.cpus, cpu);
	}

	struct error *error = counters_init(&counters, machine, event, 1, &scope);

	if (!error)
		error = TAKE(counters.problems[0]);
	counters_deinit(&counters);
	counter_scope_deinit(&scope);
	return error;
}

static struct error *probe_event(const struct machine *machine, const struct event *event,
				 enum use use)
{
	/* Closing a tracepoint takes the kernel tens of milliseconds, so one stands for all. */
	static bool tracepoints_work[2];
	bool is_tracepoint = event->attr.type == PERF_TYPE_TRACEPOINT;

	if (is_tracepoint && tracepoints_work[event->needs_kernel])
		return NULL;
	TRY(use == USE_SAMPLE ? sampler_probe(machine, event) : probe_counting(machine, event));
	tracepoints_work[event->needs_kernel] |= is_tracepoint;
	return NULL;
}

/* The kernel refuses a group that could never run, if it is to run at all. */
static bool fit_on(const struct machine *machine, const event_vec *events, int cpu)
{
	int_vec fds = { 0 };
	bool fit = true;

	vec_foreach(event, events) {
		const struct event_part *part = event_part_on(event, cpu);
		struct perf_event_attr attr = event->attr;

		if (!fit || !part || !event_needs_counter(event))
			continue;
		event_part_apply(part, &attr);
		attr.pinned = attr.exclusive = 0;
		attr.precise_ip = event->best_precision ? 0 : attr.precise_ip;
		attr.disabled = attr.enable_on_exec = !fds.count;
		attr.exclude_kernel |= !machine->kernel;
		vec_push(&fds, machine_open_member(&attr, machine->cpu_wide ? -1 : 0, cpu,
						   fds.count ? fds.items[0] : -1, 0));
		fit = vec_last(&fds) >= 0;
	}
	vec_foreach(fd, &fds)
		cleanup_close(fd);
	vec_deinit(&fds);
	return fit;
}

/* AMD samples precise cycles in a unit of their own, which cannot tell the modes apart. */
static bool is_for_ibs(const struct event *event)
{
	bool family;

	return event_is_cycles(event) && event->attr.precise_ip && !event->attr.exclude_user &&
	       !event->attr.exclude_kernel && pmu_find("ibs_op", &family);
}

bool probe_fit(const struct machine *machine, const event_vec *events)
{
	event_vec crowd = { 0 };
	struct event watchdog;
	bool fit = true;

	vec_foreach(event, events)
		if (event_needs_counter(event) && !(machine->kernel && is_for_ibs(event)))
			vec_push(&crowd, *event);
	if (crowd.count > 1 && event_parse_known(NULL, "cycles", &watchdog)) {
		vec_push(&crowd, watchdog);
		vec_foreach(core, pmus_core())
			fit = fit && fit_on(machine, &crowd, machine_cpu_of(&machine->cpus, *core));
	}
	vec_deinit(&crowd);
	return fit;
}

static bool accepts(const struct event_judge *judge, struct event *event)
{
	const struct prober *prober = judge->context;
	const struct event *like = prober->like;

	if (like && event_needs_counter(event) &&
	    (like->attr.exclude_user || like->attr.exclude_kernel))
		event_limit_mode(event, like->attr.exclude_kernel);
	if (event_is_tool(event))
		return prober->use == USE_COUNT || event->attr.config == TOOL_DURATION;

	AUTO_ERROR struct error *error = probe_event(prober->machine, event, prober->use);

	return !error;
}

const struct event_judge *prober_init(struct prober *prober, const struct machine *machine,
				      enum use use, const struct event *like)
{
	*prober = (struct prober){ { accepts, prober }, machine, use, like };
	return &prober->judge;
}

struct error *probe_metrics(struct plan *plan, const char *name, const struct prober *prober)
{
	metric_vec wanted = { 0 };
	bool any = false, has_columns = false;

	TRY(metrics_add_named(&wanted, name));
	vec_foreach(metric, &wanted) {
		has_columns |= (*metric)->title != NULL;
		if (prober->use == USE_COUNT || (*metric)->title)
			any |= plan_add(plan, *metric, &prober->judge);
	}
	vec_deinit(&wanted);
	if (any)
		return NULL;
	if (prober->use == USE_SAMPLE && !has_columns)
		return error_create("it cannot be had for each function; use symtop stat -M %s",
				    name);
	if (machine_lacks_pmu())
		return error_create("%s", machine_lacks_pmu());
	if (strcasestr(name, "mem") == name && !prober->machine->cpu_wide)
		return error_create("%s", MACHINE_NEEDS_PRIVILEGE);
	return error_create("this CPU lacks its events, or symtop has no table for it");
}

struct error *probe_name(const struct machine *machine, const char *name, bool is_set, enum use use)
{
	struct plan plan = { 0 };
	struct prober prober;
	struct event event;

	if (!is_set) {
		TRY(event_parse(name, &event));
		return probe_event(machine, &event, use);
	}
	prober_init(&prober, machine, use, NULL);

	struct error *error = probe_metrics(&plan, name, &prober);

	plan_deinit(&plan);
	return error;
}
