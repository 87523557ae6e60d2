/* A stream of samples: agrees an event's attributes with the kernel, and explains a refusal. */
#pragma once

#include "event/event.h"
#include "source/record.h"
#include "source/stream.h"

#define DEFAULT_FREQUENCY 997

/* Exactly one is non-zero. */
struct rate {
	uint64_t frequency; /* samples a second on each CPU */
	uint64_t period;    /* events, or nanoseconds, between samples */
};

#define LARGEST_STACK_COPY 65528

struct stack_setting {
	enum stack_mode {
		STACKS_NONE,
		STACKS_FP,    /* the kernel follows the frame pointers */
		STACKS_DWARF, /* it also copies the registers and the top of the stack */
	} mode;
	uint32_t copy_size;
	bool size_is_given; /* otherwise it is lowered to fit small rings */
	bool is_lowered;
	uint64_t register_mask;
};

struct memory_setting {
	bool addresses;	    /* of the data */
	bool sources;	    /* and the levels that served it */
	bool by_latency;    /* periods are latencies */
	bool accesses_only; /* samples of other instructions are hidden */
};

struct sampling {
	struct event event;
	struct rate rate;
	struct stack_setting stacks;
	struct memory_setting memory;
	bool for_file; /* its records are to be a recording's */
	bool is_waits; /* it stands for the two streams that waits are made from */
};

typedef VEC(struct sampling) sampling_vec;

bool samplings_want_data(const sampling_vec *samplings);
/* At the event's own rate, if it has one. */
struct sampling sampling_of(const struct event *event, struct rate otherwise);

struct sampler {
	struct sampling sampling; /* as the kernel has accepted it */
	bool rate_lowered;	  /* it was above the kernel's limit */
	bool steady;		  /* its rings are sure enough to hold a second of samples */
	struct record_layout layout;
	struct stream stream;
};

struct sampler_setting {
	const int_vec *cpus;
	size_t pages;		      /* 0 to fit the rings to the rate */
	const struct sampler *leader; /* of its group, or NULL */
	bool pinned;		      /* it never has to share its counter */
};

/* The sampler starts disabled. */
struct error *sampler_init(struct sampler *sampler, const struct machine *machine,
			   const struct sampling *sampling, const struct sampler_setting *setting);
void sampler_deinit(struct sampler *sampler);

/* NULL if the event can be sampled here. The message gives only the reason. */
struct error *sampler_probe(const struct machine *machine, const struct event *event);

/* These serve counters too, and give only the reason. */
struct error *sampler_check_privilege(const struct machine *machine, const struct event *event);
struct error *sampler_explain(const struct event *event, int failure);
/* The error for a stream that failed to open with an errno value that no event is to blame for. */
struct error *sampler_explain_resources(int failure);
