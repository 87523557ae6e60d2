/* Starting open counters, and turning their readings into counts. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/counter.h"

static void advance(struct counter *counter, uint64_t value, uint64_t enabled, uint64_t running)
{
	counter->unread = false;
	counter->lately.value = value - TAKE_OR(counter->last.value, value);
	counter->lately.enabled = enabled - TAKE_OR(counter->last.enabled, enabled);
	counter->lately.running = running - TAKE_OR(counter->last.running, running);
}

/* A pinned event that has lost its counter reads as empty. */
static void note_unread(struct counter *counter, uint64_t passed)
{
	counter->lately = (__typeof__(counter->lately)){ 0, passed, 0 };
	counter->unread = true;
}

/* A group on a thread cannot be read as one while any heir has only a part of it. */
static void read_alone(struct counter *counter, uint64_t passed)
{
	uint64_t words[3];

	if (read(counter->fd, words, sizeof(words)) == sizeof(words))
		advance(counter, words[0], words[1], words[2]);
	else
		note_unread(counter, passed);
}

static void read_group(struct counter *leader, uint64_t passed)
{
	uint64_t words[3 + LARGEST_GROUP + 1];
	ssize_t size = read(leader->fd, words, (3 + leader->members) * sizeof(*words));

	for (size_t i = 0; i < leader->members; i++) {
		if (size >= (ssize_t)((4 + i) * sizeof(*words)))
			advance(&leader[i], words[3 + i], words[1], words[2]);
		else
			note_unread(&leader[i], passed);
	}
}

/* Busy times by CPU, read at most once. */
static uint64_t busy_time_of(int cpu, busy_vec *times)
{
	if (!times->count)
		machine_read_busy_times(times);
	return (size_t)cpu < times->count ? times->items[cpu].all : 0;
}

void counters_start(struct counters *counters)
{
	bool at_exec = counters->scope->from_exec;
	busy_vec times = { 0 };

	vec_foreach(place, &counters->places)
		for (size_t i = 0; i < place->clocks.count && !at_exec; i++)
			ioctl(place->clocks.items[i].fd, PERF_EVENT_IOC_ENABLE, 0);
	vec_foreach(counter, &counters->all) {
		if (counter->fd < 0)
			counter->last.value = busy_time_of(counter->site.cpu, &times);
		else if (counter->members && (counter->place == NO_PLACE || !at_exec))
			ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
	vec_deinit(&times);
	/* A cgroup's clock does not start at zero. */
	vec_foreach(counter, &counters->all)
		if (counters->cgroup_fds.count && counter->members)
			read_group(counter, 0);
	counters->read_at = clock_now();
}

static uint64_t time_within_reach(const struct counter_place *place, const struct counter *counter)
{
	uint64_t time = 0;

	vec_foreach(clock, &place->clocks)
		if (counter->site.cpu < 0 ? pmu_is_on(counter->pmu, clock->site.cpu)
					  : counter->site.cpu == clock->site.cpu)
			time += clock->lately.running;
	return time;
}

static struct count take_count(const struct counters *counters, const struct counter *counter)
{
	const struct counter_place *place =
		counter->place == NO_PLACE ? NULL : &counters->places.items[counter->place];
	uint64_t running = counter->lately.running;
	uint64_t enabled = place && place->clocks.count
				   ? MAX(time_within_reach(place, counter), running)
				   : counter->lately.enabled;

	/* The kernel's own events never wait for a counter, unless their group does. */
	if (!counter->pmu && !counter->unread)
		enabled = running;
	return count_make(counter->lately.value, enabled, running);
}

uint64_t counters_read(struct counters *counters, count_visitor *visit, void *context)
{
	uint64_t now = clock_now(), passed = now - TAKE_OR(counters->read_at, now);
	busy_vec times = { 0 };

	vec_foreach(place, &counters->places)
		vec_foreach(clock, &place->clocks)
			read_alone(clock, 0);
	vec_foreach(counter, &counters->all) {
		if (counter->fd < 0)
			advance(counter,
				MAX(busy_time_of(counter->site.cpu, &times), counter->last.value),
				counter->last.enabled + passed, counter->last.running + passed);
		else if (counter->place != NO_PLACE)
			read_alone(counter, passed);
		else if (counter->members)
			read_group(counter, passed);
		if (counter->event != NO_EVENT)
			visit(context, counter->event, counter->site,
			      take_count(counters, counter));
	}
	vec_deinit(&times);
	return passed;
}
