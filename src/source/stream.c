#include "source/stream.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"

#define FEWEST_PAGES 2
#define LOST_LEADERS 64

static void close_ring(struct ring *ring)
{
	ring_deinit(ring);
	close(ring->fd);
}

static void close_rings(struct stream *stream)
{
	vec_foreach(ring, &stream->rings)
		close_ring(ring);
	vec_deinit(&stream->rings);
}

static const struct stream_part *part_on(const struct stream *stream, int cpu)
{
	for (size_t i = 0; i < stream->config.part_count; i++)
		if (pmu_is_on(stream->config.parts[i].pmu, cpu))
			return &stream->config.parts[i];
	return NULL;
}

/* The descriptor of its group's leader in that place, or -1. */
static int find_leader(const struct stream *stream, pid_t tid, int cpu)
{
	const struct stream *leader = stream->config.leader;
	const struct ring *ring = leader ? stream_find_ring(leader, cpu) : NULL;

	if (!ring || tid < 0)
		return ring ? ring->fd : -1;
	for (size_t i = leader->threads.count; i-- > 0;)
		if (leader->threads.items[i] == tid)
			return leader->thread_fds.items[i * leader->rings.count +
							(size_t)(ring - leader->rings.items)];
	return -1;
}

static int open_event(const struct stream *stream, struct perf_event_attr attr, pid_t tid, int cpu)
{
	int leader = find_leader(stream, tid, cpu);

	attr.use_clockid = true;
	attr.clockid = CLOCK_MONOTONIC;
	attr.inherit = tid >= 0;
	/* A member follows its leader. Arm checks that a group fits only if it is to be enabled. */
	attr.enable_on_exec = attr.disabled = tid < 0 && leader < 0;
	attr.pinned &= leader < 0;
	return machine_open_member(&attr, tid, cpu, leader, 0);
}

static int open_ring(const struct stream *stream, int cpu, struct ring *ring)
{
	const struct stream_config *config = &stream->config;
	const struct stream_part *part = part_on(stream, cpu);

	if (!part)
		return ENODEV;

	/* Attached threads come and go, so their rings belong to a silent event on ourselves. */
	struct perf_event_attr attr = config->per_thread ? machine_dummy_event() : part->attr;
	uint64_t size = config->pages * (uint64_t)getpagesize();

	attr.disabled = true;
	attr.wakeup_watermark =
		config->headroom > size / 2 ? (uint32_t)(size / 4) : config->wake_bytes;
	attr.watermark = attr.wakeup_watermark > 0;

	AUTO_CLOSE int fd = config->per_thread ? machine_open_event(&attr, getpid(), cpu)
					       : open_event(stream, attr, -1, cpu);

	if (fd < 0)
		return errno;
	if (!ring_init(ring, fd, cpu, config->pages))
		return errno == EPERM || errno == ENOMEM ? ENOBUFS : errno;
	TAKE_FD(fd);
	return 0;
}

static int open_rings(struct stream *stream, const int_vec *cpus)
{
	vec_foreach(cpu, cpus) {
		struct ring ring;
		int failure = open_ring(stream, *cpu, &ring);

		if (failure == ENODEV) /* it has gone offline, or is another kind of core */
			continue;
		if (failure) {
			close_rings(stream);
			return failure;
		}
		vec_push(&stream->rings, ring);
	}
	return stream->rings.count ? 0 : ENODEV;
}

int stream_init(struct stream *stream, const struct stream_config *config, const int_vec *cpus)
{
	int failure;

	*stream = (struct stream){ .config = *config };
	while ((failure = open_rings(stream, cpus)) == ENOBUFS &&
	       stream->config.pages > FEWEST_PAGES)
		stream->config.pages /= 2;
	return failure;
}

struct ring *stream_find_ring(const struct stream *stream, int cpu)
{
	vec_foreach(ring, &stream->rings)
		if (ring->cpu == cpu)
			return ring;
	return NULL;
}

struct ring *stream_revive(struct stream *stream, int cpu)
{
	struct ring *old = stream_find_ring(stream, cpu), ring = { 0 };

	if (open_ring(stream, cpu, &ring))
		return NULL;
	ioctl(ring.fd, PERF_EVENT_IOC_ENABLE, 0);
	if (!old) {
		vec_push(&stream->rings, ring);
		return &vec_last(&stream->rings);
	}
	close_ring(old);
	*old = ring;
	return old;
}

static void close_thread_fds(struct stream *stream, size_t first)
{
	while (stream->thread_fds.count > first)
		close(stream->thread_fds.items[--stream->thread_fds.count]);
}

void stream_deinit(struct stream *stream)
{
	close_thread_fds(stream, 0);
	vec_deinit(&stream->thread_fds);
	vec_deinit(&stream->threads);
	hash_deinit(&stream->ended_time);
	vec_deinit(&stream->lost_leaders);
	close_rings(stream);
	hash_deinit(&stream->covered);
}

bool stream_covers(const struct stream *stream, pid_t tid)
{
	return hash_get(&stream->covered, (uint64_t)tid);
}

int stream_attach(struct stream *stream, pid_t tid)
{
	size_t first = stream->thread_fds.count;

	if (stream_covers(stream, tid))
		return 0;
	vec_foreach(ring, &stream->rings) {
		int fd = open_event(stream, part_on(stream, ring->cpu)->attr, tid, ring->cpu);

		if (fd >= 0)
			vec_push(&stream->thread_fds, fd);
		if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0) {
			int failure = errno;

			close_thread_fds(stream, first);
			return failure;
		}
	}
	vec_push(&stream->threads, tid);
	hash_set_index(&stream->covered, (uint64_t)tid, clock_now());
	return 0;
}

void stream_note_fork(struct stream *stream, pid_t parent, pid_t child, uint64_t time)
{
	if (hash_get_index(&stream->covered, (uint64_t)parent) <= time)
		hash_set_index(&stream->covered, (uint64_t)child, time);
}

void stream_note_exit(struct stream *stream, pid_t tid, bool leader)
{
	const void *since = hash_get(&stream->covered, (uint64_t)tid);

	hash_remove(&stream->covered, (uint64_t)tid, since);
	if (since && leader)
		vec_splice(&stream->lost_leaders, 0, 0, &tid, 1);
	stream->lost_leaders.count = MIN(stream->lost_leaders.count, LOST_LEADERS);
}

void stream_note_exec(struct stream *stream, pid_t tid)
{
	if (int_vec_has(&stream->lost_leaders, tid) && !stream_covers(stream, tid))
		hash_set_index(&stream->covered, (uint64_t)tid, 0);
}

static struct stream_reading read_event(int fd)
{
	uint64_t words[4] = { 0 };
	ssize_t size = read(fd, words, sizeof(words));

	return (struct stream_reading){ words[1], words[2], words[3], size == 0 };
}

static uint64_t ended_time_on(const struct stream *stream, int cpu)
{
	size_t time = hash_get_index(&stream->ended_time, (uint64_t)cpu);

	return time == HASH_NO_INDEX ? 0 : time;
}

void stream_close_ended(struct stream *stream)
{
	size_t each = stream->rings.count;

	for (size_t at = stream->thread_fds.count; each && at > 0;) {
		at -= each;

		struct pollfd first = { .fd = stream->thread_fds.items[at] };

		if (poll(&first, 1, 0) <= 0 || !(first.revents & POLLHUP))
			continue;
		for (size_t i = 0; i < each; i++) {
			int fd = stream->thread_fds.items[at + i], cpu = stream->rings.items[i].cpu;

			hash_set_index(&stream->ended_time, (uint64_t)cpu,
				       ended_time_on(stream, cpu) + read_event(fd).running);
			close(fd);
		}
		vec_remove(&stream->threads, at / each, 1);
		vec_remove(&stream->thread_fds, at, each);
	}
}

static size_t count_events(const struct stream *stream)
{
	return stream->config.per_thread ? stream->thread_fds.count : stream->rings.count;
}

static int event_at(const struct stream *stream, size_t index)
{
	return stream->config.per_thread ? stream->thread_fds.items[index]
					 : stream->rings.items[index].fd;
}

void stream_enable(struct stream *stream, bool enabled)
{
	for (size_t i = 0; i < count_events(stream); i++)
		ioctl(event_at(stream, i), enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
		      0);
}

void stream_set_period(struct stream *stream, int cpu, uint64_t period)
{
	const struct ring *ring = stream_find_ring(stream, cpu);

	for (size_t i = ring ? (size_t)(ring - stream->rings.items) : SIZE_MAX;
	     i < count_events(stream); i += stream->rings.count)
		ioctl(event_at(stream, i), PERF_EVENT_IOC_PERIOD, &period);
}

struct stream_reading stream_read(const struct stream *stream, const struct stream *only)
{
	struct stream_reading sum = { 0 };

	for (size_t ring = 0; ring < stream->rings.count; ring++) {
		int cpu = stream->rings.items[ring].cpu;

		if (only && !stream_find_ring(only, cpu))
			continue;
		sum.running += ended_time_on(stream, cpu);
		for (size_t i = ring; i < count_events(stream); i += stream->rings.count) {
			struct stream_reading part = read_event(event_at(stream, i));

			sum.enabled += part.enabled;
			sum.running += part.running;
			sum.lost += part.lost;
			sum.stuck |= part.stuck;
		}
	}
	return sum;
}
