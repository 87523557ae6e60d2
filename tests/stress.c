/*
 * Built with ThreadSanitizer. Threads stand in for the kernel and fill made-up rings, several
 * collectors count into the table, the model thread cuts slices, and a reader sums them meanwhile.
 */
#include "unit/unit.h"

#include <sched.h>

#include "profile/collectors.h"
#include "profile/tally.h"

#define RINGS 16
#define RING_SIZE 16384 /* no multiple of a record's size, so that records wrap */
#define PRODUCERS 2
#define WRITERS 4
#define ADDRESSES 3000 /* many more than a new table holds */
#define ROUNDS 4
#define PID 5000000

struct record {
	struct perf_event_header header;
	uint64_t ip;
	int32_t pid, tid;
	uint64_t time, period;
};

static struct profile profile;
static struct ring rings[RINGS];
static atomic_int producing = PRODUCERS;
static atomic_bool reading = true;
static uint64_t most_seen;
static bool went_back;

static void produce_record(struct ring *ring, uint64_t address)
{
	struct record record = { { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_GUEST_USER,
				   sizeof(record) },
				 address,
				 PID,
				 PID,
				 1,
				 address + 1 };
	uint64_t head = ring->control->data_head;

	while (head + sizeof(record) -
		       __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE) >
	       RING_SIZE)
		sched_yield();
	for (size_t i = 0; i < sizeof(record); i += 8)
		memcpy(ring->data + (head + i) % RING_SIZE, (char *)&record + i, 8);
	__atomic_store_n(&ring->control->data_head, head + sizeof(record), __ATOMIC_RELEASE);
}

static void *produce(void *first)
{
	for (uint64_t i = 0; i < (uint64_t)ROUNDS * ADDRESSES; i++)
		for (struct ring *ring = first; ring < rings + RINGS; ring += PRODUCERS)
			produce_record(ring, i % ADDRESSES);
	producing--;
	return NULL;
}

static void count_all(struct tally *tally)
{
	tally_update(tally, &profile, &profile.history.slices,
		     &(struct query){ .until = NEVER, .fields = FIELD(SYMBOL) });
}

static void *read_on(void *argument)
{
	struct tally *tally = argument;

	while (reading) {
		profile_lock(&profile);
		count_all(tally);
		went_back |= tally->samples < most_seen;
		most_seen = tally->samples;
		profile_unlock(&profile);
		sched_yield();
	}
	return NULL;
}

static void collect_until_done(struct collectors *collectors, struct feed *feeds)
{
	sample_vec deferred = { 0 };

	for (uint64_t time = 0, last = false; !last; time += SECOND) {
		struct slice *slice = slice_create(0, time, time + SECOND);

		last = !producing;
		for (int i = 0; i < 4; i++)
			collectors_run(collectors, feeds, RINGS, NEVER, false, &deferred);
		profile_cut(&profile, &(slice_vec){ &slice, 1, 1 });
		profile_lock(&profile);
		profile_publish(&profile);
		profile_unlock(&profile);
	}
	assert_int_equal(deferred.count, 0);
}

TEST(every_sample_arrives_exactly_once)
{
	static const struct record_layout layout = { .sample_type = RECORD_SAMPLE_FIELDS |
								    PERF_SAMPLE_PERIOD };
	static struct perf_event_mmap_page controls[RINGS];
	static uint64_t data[RINGS][RING_SIZE / 8];
	pthread_t producers[PRODUCERS], reader;
	struct feed feeds[RINGS];
	struct locator locator;
	struct tally tally = { 0 };

	profile_init(&profile, &(struct profile_config){ .history.cap = HISTORY_CAP }, -1);
	locator_init(&locator, &profile);

	struct task *task = tasks_add_old_task(
		&profile.tasks, tasks_get_process(&profile.tasks, PID, 0), PID, "t", 0);
	struct collectors *collectors = collectors_create(&locator, WRITERS);

	task->watched = true;
	task->checked_at = 1;
	/* Rings share CPU numbers, so that collectors contend for the same slots. */
	for (int i = 0; i < RINGS; i++) {
		rings[i] =
			(struct ring){ &controls[i], (uint8_t *)data[i], RING_SIZE, .cpu = i % 2 };
		feeds[i] = (struct feed){ .ring = &rings[i], .layout = &layout };
	}
	pthread_create(&reader, NULL, read_on, &tally);
	for (int i = 0; i < PRODUCERS; i++)
		pthread_create(&producers[i], NULL, produce, &rings[i]);
	collect_until_done(collectors, feeds);
	reading = false;
	pthread_join(reader, NULL);
	for (int i = 0; i < PRODUCERS; i++)
		pthread_join(producers[i], NULL);

	count_all(&tally);
	assert_true(most_seen > 0 && !went_back);
	assert_int_equal(tally.rows.count, ADDRESSES);
	vec_foreach(row, &tally.rows) {
		assert_int_equal(row->samples, RINGS * ROUNDS);
		assert_int_equal(row->period, row->samples * (row->function->start + 1));
	}
	tally_deinit(&tally, &profile);
	collectors_destroy(collectors);
	profile_deinit(&profile);
}

static struct table table;
static pthread_barrier_t start_line;

static void *add_everything(void *unused)
{
	pthread_barrier_wait(&start_line);
	for (uint64_t i = 0; i < (uint64_t)ROUNDS * ADDRESSES; i++)
		table_add(&table, &(struct table_entry){ { .offset = i % ADDRESSES }, 1, 3 });
	return unused;
}

static void sum_entry(const struct table_entry *entry, void *sums)
{
	assert_int_equal(entry->period, entry->samples * 3);
	((uint64_t *)sums)[entry->key.offset] += entry->samples;
}

TEST(writers_race_for_the_same_slots_while_the_table_spills)
{
	pthread_barrier_init(&start_line, NULL, WRITERS);
	for (int repeat = 0; repeat < 20; repeat++) {
		uint64_t sums[ADDRESSES] = { 0 };
		pthread_t writers[WRITERS];

		table_init(&table);
		for (int i = 0; i < WRITERS; i++)
			pthread_create(&writers[i], NULL, add_everything, NULL);
		for (int i = 0; i < WRITERS; i++)
			pthread_join(writers[i], NULL);
		table_drain(&table, sum_entry, sums);
		table_drain(&table, sum_entry, sums);
		for (size_t i = 0; i < ADDRESSES; i++)
			assert_int_equal(sums[i], WRITERS * ROUNDS);
		table_deinit(&table);
	}
}

RUN_TESTS(cmocka_unit_test(every_sample_arrives_exactly_once),
	  cmocka_unit_test(writers_race_for_the_same_slots_while_the_table_spills))
