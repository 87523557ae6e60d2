#include "profile/hotplug.h"

#include <unistd.h>

#include "base/clock.h"

/* An event's clock and ours may drift apart by this much, and by a thousandth. */
#define TOLERANCE (20 * MILLISECOND)

/* When an event's time_enabled was last read, and what it was. */
struct cpu_clock {
	uint64_t time, enabled;
};

static struct cpu_clock read_clock(const struct ring *ring)
{
	uint64_t values[3] = { 0 };

	if (read(ring->fd, values, sizeof(values)) != sizeof(values))
		values[1] = 0;
	return (struct cpu_clock){ clock_now(), values[1] };
}

void hotplug_init(struct hotplug *hotplug, const struct sideband *sideband)
{
	*hotplug = (struct hotplug){ .has_spares = machine_has_offline_cpus() };
	for (size_t i = 0; i < sideband->stream.rings.count; i++)
		vec_push(&hotplug->clocks, { clock_now(), 0 });
}

void hotplug_deinit(struct hotplug *hotplug)
{
	vec_deinit(&hotplug->clocks);
}

static bool has_stopped(struct cpu_clock *clock, const struct ring *ring)
{
	struct cpu_clock before = TAKE_OR(*clock, read_clock(ring));
	uint64_t passed = clock->time - before.time;

	/* If we were held up between the two readings, it only seems so, and a second look tells.
	 */
	return clock->enabled - before.enabled + TOLERANCE + passed / 1000 < passed &&
	       read_clock(ring).enabled == clock->enabled;
}

void hotplug_revive(struct hotplug *hotplug, struct sideband *sideband, const struct hash *heard,
		    int_vec *revived)
{
	struct stream *stream = &sideband->stream;
	int_vec candidates = { 0 }, online = { 0 };

	for (size_t i = 0; i < stream->rings.count; i++)
		if (!hash_get(heard, (uint64_t)stream->rings.items[i].cpu) &&
		    has_stopped(&hotplug->clocks.items[i], &stream->rings.items[i]))
			vec_push(&candidates, stream->rings.items[i].cpu);
	if (hotplug->has_spares)
		machine_read_online_cpus(&online);
	vec_foreach(cpu, &online)
		if (!stream_find_ring(stream, *cpu))
			vec_push(&candidates, *cpu);
	vec_foreach(cpu, &candidates) {
		const struct ring *ring = stream_revive(stream, *cpu);
		size_t index = ring ? (size_t)(ring - stream->rings.items) : 0;

		if (!ring)
			continue;
		vec_splice(&hotplug->clocks, index, index < hotplug->clocks.count,
			   &((struct cpu_clock){ clock_now(), 0 }), 1);
		vec_push(revived, *cpu);
	}
	vec_deinit(&candidates);
	vec_deinit(&online);
}
