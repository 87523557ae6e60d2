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

static int open_ring(const struct stream *stream, int cpu, struct ring *ring)
{
	/* Attached threads come and go, so their rings belong to a silent event on ourselves. */
	struct perf_event_attr attr = stream->per_thread ? machine_dummy_event() : stream->attr;

	attr.disabled = true;
	attr.watermark = stream->wake_bytes > 0;
	attr.wakeup_watermark = stream->wake_bytes;

	AUTO_CLOSE int fd = machine_open_event(&attr, stream->per_thread ? getpid() : -1, cpu);

	if (fd < 0)
		return errno;
	if (!ring_init(ring, fd, cpu, stream->pages))
		return errno == EPERM || errno == ENOMEM ? ENOBUFS : errno;
	TAKE_FD(fd);
	return 0;
}

static int open_rings(struct stream *stream, const int_vec *cpus)
{
	vec_foreach(cpu, cpus) {
		struct ring ring;
		int failure = open_ring(stream, *cpu, &ring);

		if (failure == ENODEV) /* it has gone offline */
			continue;
		if (failure) {
			close_rings(stream);
			return failure;
		}
		vec_push(&stream->rings, ring);
	}
	return stream->rings.count ? 0 : ENODEV;
}

int stream_init(struct stream *stream, const struct perf_event_attr *attr, const int_vec *cpus,
		bool per_thread, size_t pages, uint32_t wake_bytes)
{
	int failure;

	*stream = (struct stream){
		.attr = *attr, .per_thread = per_thread, .pages = pages, .wake_bytes = wake_bytes
	};
	stream->attr.use_clockid = true;
	stream->attr.clockid = CLOCK_MONOTONIC;
	stream->attr.inherit = per_thread;
	while ((failure = open_rings(stream, cpus)) == ENOBUFS && stream->pages > FEWEST_PAGES)
		stream->pages /= 2;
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
		int fd = machine_open_event(&stream->attr, tid, ring->cpu);

		if (fd >= 0)
			vec_push(&stream->thread_fds, fd);
		if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0) {
			int failure = errno;

			close_thread_fds(stream, first);
			return failure;
		}
	}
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

void stream_close_ended(struct stream *stream)
{
	size_t each = stream->rings.count;

	for (size_t at = stream->thread_fds.count; at > 0;) {
		at -= each;

		struct pollfd first = { .fd = stream->thread_fds.items[at] };

		if (poll(&first, 1, 0) <= 0 || !(first.revents & POLLHUP))
			continue;
		for (size_t i = 0; i < each; i++)
			close(stream->thread_fds.items[at + i]);
		vec_remove(&stream->thread_fds, at, each);
	}
}

static size_t count_events(const struct stream *stream)
{
	return stream->per_thread ? stream->thread_fds.count : stream->rings.count;
}

static int event_at(const struct stream *stream, size_t index)
{
	return stream->per_thread ? stream->thread_fds.items[index] : stream->rings.items[index].fd;
}

void stream_enable(struct stream *stream, bool enabled)
{
	for (size_t i = 0; i < count_events(stream); i++)
		ioctl(event_at(stream, i), enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
		      0);
}

uint64_t stream_read_lost(const struct stream *stream)
{
	uint64_t lost = 0;

	for (size_t i = 0; i < count_events(stream); i++) {
		struct {
			uint64_t count, lost;
		} values;

		if (read(event_at(stream, i), &values, sizeof(values)) == sizeof(values))
			lost += values.lost;
	}
	return lost;
}
