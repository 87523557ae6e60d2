/*
 * The least that any monitor must do: floor HZ opens symtop's rings, and four times a second reads
 * each sample's address and throws it away.
 */
#include <unistd.h>

#include "source/sampler.h"

static struct error *open_sampler(struct machine *machine, struct sampler *sampler,
				  uint64_t frequency)
{
	struct event event;

	TRY(machine_init(machine));
	TRY(event_parse(machine_lacks_pmu() ? "cpu-clock" : "cycles", &event));
	return sampler_init(sampler, machine,
			    &(struct sampling){ .event = event, .rate.frequency = frequency },
			    &(struct sampler_setting){ .cpus = &machine->cpus });
}

int main(int count, char **arguments)
{
	struct machine machine;
	struct sampler sampler;
	byte_vec scratch = { 0 };
	volatile uint64_t sink;
	AUTO_ERROR struct error *error =
		open_sampler(&machine, &sampler, count > 1 ? strtoull(arguments[1], NULL, 10) : 1);

	if (error) {
		fprintf(stderr, "floor: %s\n", error->message);
		return EXIT_FAILURE;
	}
	for (stream_enable(&sampler.stream, true); usleep(250000) == 0;) {
		vec_foreach(ring, &sampler.stream.rings) {
			const struct perf_event_header *record;

			for (ring_begin(ring); (record = ring_peek(ring, &scratch));
			     ring_advance(ring, record)) {
				struct cursor body = record_body(record);

				sink = cursor_u64(&body);
			}
			ring_end(ring);
		}
	}
	(void)sink;
	return EXIT_SUCCESS;
}
