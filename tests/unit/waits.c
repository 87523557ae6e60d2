/* Made-up switches at made-up times, for the rules that take too long to watch. */
#include "unit/unit.h"

#include "profile/waiter.h"

#define PID 5000000 /* above any real one */
#define WORKER (PID + 1)
#define START (100 * SECOND)

struct world {
	struct profile profile;
	struct target service;
	struct shelf shelf; /* keeps the tracker away from /proc */
	struct locator locator;
	struct tracker tracker;
	struct waits waits;
	uint64_t cut; /* the end of the latest slice */
};

static void world_init(struct world *world)
{
	struct tasks *tasks = &world->profile.tasks;

	*world = (struct world){
		.tracker = { &world->profile, &world->locator, &world->service, NULL,
			     &world->shelf },
		.cut = START,
	};
	profile_init(&world->profile, &(struct profile_config){ 0 }, -1);
	locator_init(&world->locator, &world->profile);
	vec_push(&world->service.pids, PID);
	tasks_make_member(tasks, tasks_get_process(tasks, PID, 0));
	waits_init(&world->waits, &world->tracker);
}

static void world_deinit(struct world *world)
{
	waits_deinit(&world->waits);
	target_deinit(&world->service);
	profile_deinit(&world->profile);
}

static void take(struct world *world, pid_t tid, enum switch_kind kind, uint64_t time)
{
	waits_take_switch(&world->waits, &(struct switch_record){ time, PID, tid, kind, PID });
}

/* The thread runs for a microsecond, and goes to sleep. */
static void wake(struct world *world, pid_t tid, uint64_t milliseconds)
{
	take(world, tid, SWITCH_IN, START + milliseconds * MILLISECOND);
	take(world, tid, SWITCH_BLOCKS, START + milliseconds * MILLISECOND + 1000);
}

/* The first thread wakes that often, and then starts a worker, which has one short sleep. */
static void start_pool(struct world *world, uint64_t wakes)
{
	world_init(world);
	for (uint64_t i = 0; i <= wakes; i++)
		wake(world, PID, 10 * i);
	take(world, WORKER, SWITCH_BORN, START + 100 * MILLISECOND);
	wake(world, WORKER, 101);
	wake(world, WORKER, 110);
}

static bool worker_is_idle_at(struct world *world, uint64_t second)
{
	for (; world->cut < START + second * SECOND; world->cut += SECOND) {
		struct slice *slice = slice_create(0, world->cut, world->cut + SECOND);

		waits_cut(&world->waits, slice);
		profile_finish(&world->profile, &slice, 1);
	}
	return waiter_is_idle(&world->waits, hash_get(&world->waits.threads, WORKER));
}

TEST(a_pools_thread_turns_idle_ten_seconds_after_its_start)
{
	struct world world;

	start_pool(&world, MOST_WAKES);
	assert_false(worker_is_idle_at(&world, 10));
	assert_true(worker_is_idle_at(&world, 11));
	world_deinit(&world);
}

TEST(a_thread_of_a_quiet_creator_is_idle_at_once)
{
	struct world world;

	start_pool(&world, 0);
	assert_true(worker_is_idle_at(&world, 1));
	world_deinit(&world);
}

TEST(a_thread_that_wakes_twice_is_not_idle_for_a_minute)
{
	struct world world;

	start_pool(&world, 0);
	wake(&world, WORKER, 500);
	assert_false(worker_is_idle_at(&world, 60));
	assert_true(worker_is_idle_at(&world, 62));
	world_deinit(&world);
}

RUN_TESTS(cmocka_unit_test(a_pools_thread_turns_idle_ten_seconds_after_its_start),
	  cmocka_unit_test(a_thread_of_a_quiet_creator_is_idle_at_once),
	  cmocka_unit_test(a_thread_that_wakes_twice_is_not_idle_for_a_minute))
