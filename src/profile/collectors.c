#include "profile/collectors.h"

#include "base/thread.h"

#define CPUS_EACH 16
#define MOST_COLLECTORS 16
#define FETCHED_AHEAD 1024

struct collector {
	struct collectors *crew;
	pthread_t thread;
	sample_vec deferred;
	byte_vec scratch;
	struct locate_cache cache;
};

struct collectors {
	const struct locator *locator;
	struct collector *members; /* the first is the model thread */
	unsigned count;

	pthread_mutex_t lock;
	pthread_cond_t begun, ended;
	uint64_t round;
	bool open, quitting;
	unsigned working;

	struct feed *feeds;
	size_t feed_count;
	atomic_size_t next_feed;
	uint64_t until;
	bool may_pause;
	atomic_bool paused;
};

unsigned collectors_count_for(size_t cpus)
{
	return (unsigned)CLAMP((cpus + CPUS_EACH - 1) / CPUS_EACH, 1, MOST_COLLECTORS);
}

static void defer(struct collector *collector, const struct feed *feed,
		  const struct perf_event_header *record, const struct sample *sample)
{
	struct kept_sample kept = { *sample, NULL };
	byte_vec copy = { 0 };

	record_copy_sample(&copy, record, sample);
	kept.record = (void *)copy.items;
	record_decode_sample(feed->layout, kept.record, &kept.sample);
	kept.sample.cgroup = sample->cgroup;
	vec_push(&collector->deferred, kept);
}

/*
 * Another CPU wrote these lines, and the hardware's prefetcher stops at each page. Records with a
 * copied stack are all of one size, and the next one's start has its registers and inner frames.
 */
static void prefetch_ahead(const struct ring *ring, const struct perf_event_header *record)
{
	uint64_t mask = ring->size - 1, next = ring->tail + record->size;

	if (record->size <= FETCHED_AHEAD) {
		prefetch(ring->data + ((ring->tail + FETCHED_AHEAD) & mask));
	} else if (next < ring->head) {
		for (uint64_t at = 0; at < FETCHED_AHEAD; at += 64)
			prefetch(ring->data + ((next + at) & mask));
		prefetch(ring->data + ((next + record->size - 16) & mask));
	}
}

static void drain(struct collector *collector, struct feed *feed)
{
	const struct locator *locator = collector->crew->locator;
	const uint64_t until = collector->crew->until;
	const uint64_t since = feed->since;
	const bool has_cgroup = locator->profile->tasks.cgroups.ids_usable;
	/* Lower ids stand for many tasks at once, in any cgroup. */
	const pid_t least_own_tid = locator->in_namespace;
	struct ring ring = *feed->ring; /* its neighbours in memory are other collectors' */
	struct sample sample = { .pid = !feed->idle,
				 .cpu = (uint16_t)ring.cpu,
				 .event = feed->event };
	const struct perf_event_header *record;
	struct locate_cache *cache = &collector->cache;
	uint64_t period = 0;
	bool paused = false;

	for (ring_begin(&ring); !paused && (record = ring_peek(&ring, &collector->scratch));
	     ring_advance(&ring, record)) {
		if (record->type != PERF_RECORD_SAMPLE) {
			feed->lost += record_lost_count(record);
			/* With its tick stopped, an idle CPU is throttled at any rate, and nothing
			 * is missed. */
			feed->throttles += record->type == PERF_RECORD_THROTTLE && sample.pid != 0;
			continue;
		}
		prefetch_ahead(&ring, record);
		if (!record_decode_sample(feed->layout, record, &sample))
			continue;
		if (sample.time > until)
			break;
		if (sample.time < since)
			continue;
		if (!has_cgroup || sample.tid < least_own_tid)
			sample.cgroup = 0;
		period += sample.period;
		if (locate_again(cache, &sample) ||
		    (locator->copies ? locate_copy(locator, cache, record, &sample, false)
				     : locate_sample(locator, cache, &sample, false)))
			continue;
		defer(collector, feed, record, &sample);
		paused = sample.stack.bytes && collector->crew->may_pause;
	}
	if (paused)
		collector->crew->paused = true;
	locate_flush(locator, cache);
	feed->idle = sample.pid == 0;
	feed->period += period;
	feed->was_full |= ring_may_have_dropped(&ring, feed->layout->largest);
	ring_end(&ring);
	feed->ring->tail = ring.tail;
}

static void take_feeds(struct collector *collector)
{
	struct collectors *crew = collector->crew;

	for (size_t index; (index = crew->next_feed++) < crew->feed_count;)
		drain(collector, &crew->feeds[index]);
}

static void *collect(void *argument)
{
	struct collector *collector = argument;
	struct collectors *crew = collector->crew;

	pthread_mutex_lock(&crew->lock);
	for (uint64_t done = 0; !crew->quitting;) {
		if (!crew->open || crew->round == done) {
			pthread_cond_wait(&crew->begun, &crew->lock);
			continue;
		}
		done = crew->round;
		crew->working++;
		pthread_mutex_unlock(&crew->lock);
		take_feeds(collector);
		pthread_mutex_lock(&crew->lock);
		if (!--crew->working)
			pthread_cond_signal(&crew->ended);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

struct collectors *collectors_create(const struct locator *locator, unsigned count)
{
	struct collectors *crew = NEW(struct collectors);

	crew->locator = locator;
	crew->members = xcalloc(count, sizeof(*crew->members));
	pthread_mutex_init(&crew->lock, NULL);
	pthread_cond_init(&crew->begun, NULL);
	pthread_cond_init(&crew->ended, NULL);
	for (; crew->count < count; crew->count++) {
		struct collector *member = &crew->members[crew->count];

		member->crew = crew;
		if (crew->count && thread_start(&member->thread, "symtop-collect", collect, member))
			break;
	}
	return crew;
}

void collectors_destroy(struct collectors *crew)
{
	if (!crew)
		return;
	pthread_mutex_lock(&crew->lock);
	crew->quitting = true;
	pthread_cond_broadcast(&crew->begun);
	pthread_mutex_unlock(&crew->lock);
	for (unsigned i = 0; i < crew->count; i++) {
		if (i)
			pthread_join(crew->members[i].thread, NULL);
		vec_deinit(&crew->members[i].deferred);
		vec_deinit(&crew->members[i].scratch);
		locate_cache_deinit(&crew->members[i].cache);
	}
	pthread_cond_destroy(&crew->begun);
	pthread_cond_destroy(&crew->ended);
	pthread_mutex_destroy(&crew->lock);
	free(crew->members);
	free(crew);
}

bool collectors_run(struct collectors *crew, struct feed *feeds, size_t count, uint64_t until,
		    bool may_pause, sample_vec *deferred)
{
	pthread_mutex_lock(&crew->lock);
	crew->feeds = feeds;
	crew->feed_count = count;
	crew->next_feed = 0;
	crew->until = until;
	crew->may_pause = may_pause;
	crew->paused = false;
	crew->round++;
	crew->open = true;
	pthread_cond_broadcast(&crew->begun);
	pthread_mutex_unlock(&crew->lock);

	take_feeds(&crew->members[0]);

	pthread_mutex_lock(&crew->lock);
	crew->open = false;
	while (crew->working)
		pthread_cond_wait(&crew->ended, &crew->lock);
	pthread_mutex_unlock(&crew->lock);
	for (unsigned i = 0; i < crew->count; i++) {
		sample_vec *own = &crew->members[i].deferred;

		if (own->count)
			vec_append(deferred, own->items, own->count);
		vec_deinit(own);
	}
	return !crew->paused;
}

struct locate_cache *collectors_cache(struct collectors *crew, size_t index)
{
	return index < crew->count ? &crew->members[index].cache : NULL;
}
