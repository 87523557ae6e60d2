#include "profile/choice.h"

#include "code/elf_file.h"
#include "code/registers.h"

/* doc/performance.md has the measurements behind this. */
#define DEFAULT_STACK_COPY LARGEST_STACK_COPY

struct error *choice_add_default(sampling_vec *chosen, const struct machine *machine,
				 struct rate rate)
{
	struct event event;

	event_parse_known(NULL, "cycles", &event);
	event.best_precision = true;
	event.attr.precise_ip = 3;

	struct error *refusal = sampler_probe(machine, &event);

	if (refusal)
		event_parse_known(NULL, "cpu-clock", &event);
	vec_push(chosen, { .event = event, .rate = rate });
	return refusal;
}

struct error *choice_add(sampling_vec *chosen, struct sampling sampling)
{
	vec_foreach(known, chosen) {
		if (strcmp(known->event.name, sampling.event.name) == 0) {
			known->event.for_metric &= sampling.event.for_metric;
			return NULL;
		}
	}
	if (chosen->count == MOST_SAMPLED)
		return error_usage("at most %d events can be sampled at once", MOST_SAMPLED);
	vec_push(chosen, sampling);
	return NULL;
}

void choice_set_stacks(sampling_vec *chosen, struct stack_setting stacks)
{
	const struct architecture *architecture = architecture_of(HOST_MACHINE);

	if (stacks.mode == STACKS_DWARF && !architecture)
		stacks.mode = STACKS_FP;
	if (!stacks.size_is_given)
		stacks.copy_size = DEFAULT_STACK_COPY;
	stacks.register_mask = architecture ? architecture->sampled : 0;
	vec_foreach(sampling, chosen)
		sampling->stacks =
			sampling->event.for_metric ? (struct stack_setting){ 0 } : stacks;
}

struct error *choice_add_metrics(sampling_vec *chosen, const struct machine *machine,
				 const char *name, struct rate rate)
{
	struct event first = chosen->items[0].event;
	struct plan plan = { 0 };
	struct prober prober;

	/* A period means something only for the event that it was given for. */
	if (rate.period)
		rate = (struct rate){ .frequency = DEFAULT_FREQUENCY };
	prober_init(&prober, machine, USE_SAMPLE, &first);
	vec_foreach(sampling, chosen)
		vec_push(&plan.events, sampling->event);

	struct error *error = probe_metrics(&plan, name, &prober);

	if (error && !error->usage)
		REPLACE(error->message,
			xasprintf("cannot sample for %s: %s", name, error->message));
	for (size_t i = chosen->count; i < plan.events.count && !error; i++)
		if (!event_is_tool(&plan.events.items[i]))
			error = choice_add(chosen, (struct sampling){ .event = plan.events.items[i],
								      .rate = rate });
	plan_deinit(&plan);
	return error;
}
