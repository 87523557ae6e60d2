/* What to sample for the default, metrics, stacks, memory and waits. For the main thread. */
#pragma once

#include "source/probe.h"
#include "source/sampler.h"

#define MOST_SAMPLED 32

/* Appends cycles, or else cpu-clock. Returns a note on why it is not cycles, or NULL. */
struct error *choice_add_default(sampling_vec *chosen, const struct machine *machine,
				 struct rate rate);
/* The event whose cost is time off the CPU. The rate is that of its stacks. */
struct sampling choice_of_waits(struct rate rate);
/* An event of that name that is there already only stops being a metric's. */
struct error *choice_add(sampling_vec *chosen, struct sampling sampling);
/* Gives the setting, with defaults for the rest, to all events but those that only serve metrics.
 */
void choice_set_stacks(sampling_vec *chosen, struct stack_setting stacks);
/* Appends the events that a set or a metric still lacks, in the modes of the first. */
struct error *choice_add_metrics(sampling_vec *chosen, const struct machine *machine,
				 const char *name, struct rate rate);

/* Makes it sample the addresses of data, and what its PMU knows of them. */
void choice_set_memory(struct sampling *sampling);
/* Fills an empty list with loads and stores, or else page faults. Returns a note, as above. */
struct error *choice_add_memory(sampling_vec *chosen, const struct machine *machine,
				struct rate rate);
