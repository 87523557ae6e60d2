/* Made-up samples through the table, slices, history and tallies, against sums kept by hand. */
#include "unit/unit.h"

#include <math.h>

#include "profile/comparison.h"
#include "profile/likeness.h"
#include "profile/timeline.h"

#define FUNCTIONS 20
#define FUNCTION_SIZE 16
#define COMMANDS 3
#define LIVE_TASKS 8
#define SECONDS 700
#define CAP (96u << 10)
#define FIRST_PID 5000000 /* above any real one */

struct world {
	struct profile profile;
	struct object *object;
	struct task *shell, *tasks[LIVE_TASKS];
	pid_t next_pid;
	uint64_t seed;
	uint64_t periods[SECONDS][FUNCTIONS][COMMANDS];
};

static void replace_task(struct world *world, size_t index, uint64_t time)
{
	struct tasks *tasks = &world->profile.tasks;
	char name[] = { (char)('a' + random_below(&world->seed, COMMANDS)), '\0' };
	pid_t pid = world->next_pid++;

	if (world->tasks[index])
		tasks_exit(tasks, world->tasks[index]->tid, world->tasks[index]->tid, time);
	tasks_fork(tasks, world->shell, pid, pid, time);
	world->tasks[index] = tasks_exec(tasks, pid, name, time);
}

static void world_init(struct world *world, unsigned needs)
{
	struct contents_builder builder = { .contents = NEW(struct contents) };
	struct tasks *tasks = &world->profile.tasks;

	*world = (struct world){ .next_pid = FIRST_PID + 1, .seed = 4 };
	profile_init(
		&world->profile,
		&(struct profile_config){ .history = { 10 * SECOND, 60 * SECOND, CAP, needs, 0 } },
		-1);
	for (uint64_t i = 0; i < FUNCTIONS; i++)
		symbol_candidates_add(&builder.functions, i * FUNCTION_SIZE, FUNCTION_SIZE,
				      name_pool_add(&builder.contents->names, "f", 1));
	vec_push(&builder.contents->segments,
		 { 0, 0, (uint64_t)FUNCTIONS * FUNCTION_SIZE, true, 0 });
	world->object = object_create(OBJECT_FILE, "object", "object");
	world->object->contents = contents_builder_finish(&builder);
	world->shell = tasks_add_old_task(tasks, tasks_get_process(tasks, FIRST_PID, 0), FIRST_PID,
					  "sh", 0);
	for (size_t i = 0; i < LIVE_TASKS; i++)
		replace_task(world, i, 1);
}

static void world_deinit(struct world *world)
{
	profile_deinit(&world->profile);
	assert_int_equal(world->object->references, 1);
	object_drop(world->object);
}

static void live_one_second(struct world *world, uint64_t second)
{
	struct slice *slice = slice_create(0, second * SECOND, (second + 1) * SECOND);
	struct walked root = { .key = STACK_ROOT_KEY(false) }, callers[FUNCTIONS];

	for (uint64_t i = 0; i < FUNCTIONS; i++)
		callers[i] = (struct walked){ &root,
					      { world->object, i * FUNCTION_SIZE },
					      .key = 100 + i };
	for (int i = 0; i < 300; i++) {
		size_t index = random_below(&world->seed, LIVE_TASKS);
		uint64_t offset = random_below(&world->seed, (uint64_t)FUNCTIONS * FUNCTION_SIZE);
		uint64_t period = 1 + random_below(&world->seed, 1000);
		struct table_key key = { world->object,
					 offset,
					 world->tasks[index],
					 &callers[random_below(&world->seed, FUNCTIONS)],
					 (uint32_t)random_below(&world->seed, 4),
					 0 };

		table_add(&world->profile.table, &(struct table_entry){ key, 1, period });
		world->periods[second][offset / FUNCTION_SIZE][key.task->name[0] - 'a'] += period;
		if (random_below(&world->seed, 30) == 0)
			replace_task(world, index, slice->start + 2);
	}
	slice->totals.duration = SECOND;
	tasks_check_exits(&world->profile.tasks, slice->end);
	profile_cut(&world->profile, &(slice_vec){ &slice, 1, 1 });
	profile_publish(&world->profile);
}

static struct tally count_afresh(struct world *world, const struct query *query)
{
	struct tally tally = { 0 };

	tally_update(&tally, &world->profile, &world->profile.history.slices, query);
	return tally;
}

static size_t bytes_beyond_window(const struct history *history)
{
	size_t bytes = 0;

	vec_foreach(slice, &history->slices)
		if ((*slice)->end + history->policy.live <= vec_last(&history->slices)->end)
			bytes += (*slice)->bytes;
	return bytes;
}

static uint64_t sum_by_hand(const struct world *world, const struct row *row, uint64_t from,
			    uint64_t until)
{
	uint64_t sum = 0;

	for (uint64_t second = from / SECOND; second < until / SECOND; second++)
		sum += world->periods[second][row->function->start / FUNCTION_SIZE]
				     [row->comm[0] - 'a'];
	return sum;
}

TEST(totals_stay_exact_within_the_cap)
{
	static struct world world;

	world_init(&world, 0);
	for (uint64_t second = 0; second < SECONDS; second++) {
		live_one_second(&world, second);
		assert_in_range(bytes_beyond_window(&world.profile.history), 0, CAP);
	}

	struct tally tally = count_afresh(
		&world, &(struct query){ .until = NEVER, .fields = FIELD(SYMBOL) | FIELD(COMM) });

	assert_int_equal(tally.lacks, DETAIL_ALL);
	assert_int_equal(tally.totals.duration, SECONDS * SECOND);
	assert_int_equal(tally.samples, SECONDS * 300);
	assert_int_equal(tally.rows.count, FUNCTIONS * COMMANDS);
	vec_foreach(row, &tally.rows)
		assert_int_equal(row->period, sum_by_hand(&world, row, 0, SECONDS * SECOND));
	tally_deinit(&tally, &world.profile);
	world_deinit(&world);
}

TEST(a_report_keeps_the_details_that_it_needs)
{
	static struct world world;

	world_init(&world, fields_details(FIELD(CPU) | FIELD(PROCESS)));
	for (uint64_t second = 0; second < SECONDS / 4; second++)
		live_one_second(&world, second);

	struct tally tally = count_afresh(
		&world, &(struct query){ .until = NEVER, .fields = FIELD(CPU) | FIELD(PROCESS) });

	assert_int_equal(tally.lacks, DETAIL_THREAD | DETAIL_INSTRUCTION | DETAIL_STACK);
	vec_foreach(row, &tally.rows)
		assert_true(row->cpu < 4 && row->process->pid > FIRST_PID);
	tally_deinit(&tally, &world.profile);
	world_deinit(&world);
}

static void expect_same_rows(const struct tally *kept, const struct tally *fresh)
{
	assert_int_equal(kept->rows.count, fresh->rows.count);
	assert_int_equal(kept->period, fresh->period);
	assert_int_equal(kept->hidden, fresh->hidden);
	vec_foreach(row, &fresh->rows) {
		const struct row *same = &kept->rows.items[hash_get_index(&kept->index, row->key)];

		assert_int_equal(same->period, row->period);
		assert_int_equal(same->samples, row->samples);
		assert_int_equal(same->total_period, row->total_period);
		assert_ptr_equal(same->process, row->process);
	}
}

static void expect_same_first_rows(const struct tally *tally, size_t count)
{
	row_vec all = { 0 }, first = { 0 };

	tally_sort(tally, &all);
	tally_sort_first(tally, &first, count);
	assert_int_equal(first.count, all.count);
	rows_sort_from(&first, count);
	assert_memory_equal(first.items, all.items, all.count * sizeof(struct row *));
	vec_deinit(&all);
	vec_deinit(&first);
}

TEST(a_moving_window_equals_one_counted_afresh)
{
	static struct world world;
	struct query query = { .fields = FIELD(PROCESS) | FIELD(SYMBOL) };
	struct tally kept = { 0 };
	struct haste haste = { 0 };

	world_init(&world, 0);
	for (uint64_t second = 0; second < SECONDS / 2; second++) {
		live_one_second(&world, second);
		query.until = (second + 1 - random_below(&world.seed, MIN(second + 1, 3))) * SECOND;
		query.from = query.until - MIN(query.until, (second % 40 < 30 ? 10 : 100) * SECOND);
		query.zoom.fields = second % 50 < 40 ? 0 : FIELD(CPU);
		query.children = second % 70 < 35;
		/* Every other time it goes slice by slice, and sometimes is not let finish. */
		query.haste = second % 2 ? &haste : NULL;
		do
			tally_update(&kept, &world.profile, &world.profile.history.slices, &query);
		while (kept.unfinished && second % 6 != 1);
		query.haste = NULL;
		if (kept.unfinished)
			continue;

		struct tally fresh = count_afresh(&world, &query);

		assert_true(fresh.samples > 0);
		expect_same_rows(&kept, &fresh);
		expect_same_first_rows(&fresh, 1 + random_below(&world.seed, 50));
		tally_deinit(&fresh, &world.profile);
	}
	tally_deinit(&kept, &world.profile);
	world_deinit(&world);
}

#define CALLS 300

/* Adds to `sums` what each function has with its children, for each command. */
static void cut_deep_stacks(struct world *world, uint64_t second, uint64_t sums[][COMMANDS])
{
	static struct walked calls[CALLS] = { { .key = STACK_ROOT_KEY(false) } };
	struct slice *slice = slice_create(0, second * SECOND, (second + 1) * SECOND);

	for (size_t i = 1; i < CALLS && !second; i++)
		calls[i] = (struct walked){ &calls[i - 1 - random_below(&world->seed, MIN(i, 20))],
					    { world->object,
					      random_below(&world->seed,
							   (uint64_t)FUNCTIONS * FUNCTION_SIZE) },
					    .key = 100 + i };
	for (int i = 0; i < 10000; i++) {
		struct table_key key = { world->object,
					 random_below(&world->seed,
						      (uint64_t)FUNCTIONS * FUNCTION_SIZE),
					 world->tasks[random_below(&world->seed, LIVE_TASKS)],
					 .walked = &calls[random_below(&world->seed, CALLS)] };
		uint64_t functions = UINT64_C(1) << key.offset / FUNCTION_SIZE;

		for (const struct walked *call = key.walked; call->caller; call = call->caller)
			functions |= UINT64_C(1) << call->frame.offset / FUNCTION_SIZE;
		for (size_t function = 0; function < FUNCTIONS; function++)
			sums[function][key.task->name[0] - 'a'] += functions >> function & 1;
		table_add(&world->profile.table, &(struct table_entry){ key, 1, 1 });
	}
	slice->totals.duration = SECOND;
	profile_cut(&world->profile, &(slice_vec){ &slice, 1, 1 });
	profile_publish(&world->profile);
}

TEST(children_count_recursion_once_and_a_count_can_stop_within_a_slice)
{
	static struct world world;
	static uint64_t sums[6][FUNCTIONS][COMMANDS];
	struct haste haste = { 0 };
	struct tally tally = { 0 };

	world_init(&world, 0);
	for (uint64_t second = 0; second < ARRAY_SIZE(sums); second++)
		cut_deep_stacks(&world, second, sums[second]);
	for (uint64_t round = 0, first = 0; round < 8; first = ++round % 4) {
		struct query query = { .from = first * SECOND,
				       .until = (first + 3) * SECOND,
				       .fields = FIELD(SYMBOL) | (round < 4 ? 0 : FIELD(COMM)),
				       .children = true,
				       .haste = &haste };
		size_t updates = 0;

		do {
			tally_update(&tally, &world.profile, &world.profile.history.slices, &query);
			assert_in_range(tally.period * SECOND / tally.totals.duration, 9900, 10100);
			updates++;
		} while (tally.unfinished);
		assert_in_range(updates, first ? 6 : 9, 9);
		assert_int_equal(tally.rows.count, FUNCTIONS * (round < 4 ? 1 : COMMANDS));
		vec_foreach(row, &tally.rows) {
			uint64_t sum = 0;

			for (size_t i = 0; i < (size_t)3 * COMMANDS; i++)
				if (!row->comm[0] || (size_t)(row->comm[0] - 'a') == i / 3)
					sum += sums[first + i % 3]
						   [row->function->start / FUNCTION_SIZE][i / 3];
			assert_int_equal(row->total_samples, sum);
		}
	}
	tally_deinit(&tally, &world.profile);
	world_deinit(&world);
}

static void expect_sums_by_hand(const struct world *world, const struct tally *tally)
{
	uint64_t from = tally->slices.items[0]->start, until = vec_last(&tally->slices)->end;

	assert_int_equal(tally->totals.duration, until - from);
	assert_int_equal(tally->samples, (until - from) / SECOND * 300);
	vec_foreach(row, &tally->rows) {
		uint64_t in_cells = 0;

		assert_int_equal(row->period, sum_by_hand(world, row, from, until));
		for (size_t i = 0; i < TREND_CELLS; i++)
			in_cells += row->cells[i];
		/* Each share of an entry is rounded down. */
		assert_in_range(row->period - in_cells, 0, row->samples * TREND_CELLS);
	}
}

static void wander_through_history(size_t cap, unsigned lacks, uint64_t longest_slice)
{
	static struct world world;
	struct query query = { .fields = FIELD(SYMBOL) | FIELD(COMM), .trends = 10 * SECOND };
	struct timeline timeline = { 0 };
	struct tally tally = { 0 };
	const slice_vec *slices = &world.profile.history.slices;

	world_init(&world, 0);
	world.profile.history.policy.cap = cap;
	for (uint64_t second = 0; second < SECONDS; second++) {
		live_one_second(&world, second);
		/* It mostly steps, and sometimes jumps. */
		uint64_t moment = second % 16 ? query.until + random_below(&world.seed, 7) * SECOND
					      : random_below(&world.seed, second + 4) * SECOND;
		const struct slice *last = slices_find(slices, 0, moment - MIN(moment, 3 * SECOND));

		query.until = last->end;
		query.from = MIN(last->start,
				 last->end - MIN(last->end, (second / 16 % 3 * 25 + 1) * SECOND));
		tally_update(&tally, &world.profile, slices, &query);
		expect_sums_by_hand(&world, &tally);
		timeline_update(&timeline, &world.profile, &query);
	}
	assert_int_equal(slices->items[0]->lacks, lacks);
	assert_int_equal(timeline.points.count, slices->count);
	for (size_t i = 0; i < slices->count; i++) {
		const struct slice *slice = slices->items[i];

		assert_in_range(slice->end - slice->start, SECOND, longest_slice);
		assert_int_equal(timeline.points.items[i].start, slice->start);
		assert_int_equal(
			llround(timeline.points.items[i].load * (double)slice->totals.duration),
			query_sum_slice(&query, slice));
	}
	timeline_deinit(&timeline, &world.profile);
	tally_deinit(&tally, &world.profile);
	world_deinit(&world);
}

TEST(a_timeline_of_a_function_is_counted_again_once_its_samples_are_named)
{
	static struct world world;
	struct timeline timeline = { 0 };
	struct query query = { .zoom.fields = FIELD(SYMBOL) };
	uint64_t period = 0;

	world_init(&world, 0);
	query.zoom.values[FIELD_SYMBOL] = function_key(world.object, "f", 0, FUNCTION_SIZE);

	/* As while a worker loads them. */
	struct contents *contents = TAKE(world.object->contents);

	world.object->naming.busy = true;
	live_one_second(&world, 0);
	timeline_update(&timeline, &world.profile, &query);
	assert_true(timeline.points.items[0].load == 0);

	world.object->contents = contents;
	world.object->naming.busy = false;
	profile_publish(&world.profile);
	timeline_update(&timeline, &world.profile, &query);
	for (size_t i = 0; i < COMMANDS; i++)
		period += world.periods[0][0][i];
	assert_true(period > 0);
	assert_int_equal(llround(timeline.points.items[0].load * SECOND), period);
	timeline_deinit(&timeline, &world.profile);
	world_deinit(&world);
}

TEST(any_window_equals_its_samples)
{
	wander_through_history(SIZE_MAX, 0, 10 * SECOND);
}

TEST(any_window_equals_its_samples_when_detail_is_given_up)
{
	wander_through_history((size_t)4 * CAP, DETAIL_ALL, SECONDS * SECOND);
}

TEST(the_last_minute_keeps_its_detail_longest)
{
	static struct world world;
	const slice_vec *slices = &world.profile.history.slices;

	world_init(&world, 0);
	world.profile.history.policy.cap = 7u << 19;
	for (uint64_t second = 0; second < SECONDS / 2; second++)
		live_one_second(&world, second);
	assert_true(slices->items[0]->lacks & DETAIL_INSTRUCTION);
	for (size_t age = 1; age <= 60; age++) {
		assert_int_equal(slices->items[slices->count - age]->lacks, 0);
		assert_int_equal(slices->items[slices->count - age]->totals.duration, SECOND);
	}
	world_deinit(&world);
}

TEST(ended_tasks_get_half_of_the_cap)
{
	static struct world world;
	const struct history *history = &world.profile.history;
	size_t bytes = 0;

	world_init(&world, 0);
	world.profile.history.policy.cap = 4u << 20;
	for (uint64_t second = 0; second < 60; second++) {
		struct slice *slice = slice_create(0, second * SECOND, (second + 1) * SECOND);

		for (int i = 0; i < 200; i++) {
			table_add(&world.profile.table,
				  &(struct table_entry){
					  { world.object, .task = world.tasks[0] }, 1, 1 });
			replace_task(&world, 0, slice->start + 2);
		}
		tasks_check_exits(&world.profile.tasks, slice->end);
		profile_cut(&world.profile, &(slice_vec){ &slice, 1, 1 });
		profile_publish(&world.profile);
	}
	vec_foreach(slice, &history->slices)
		bytes += (*slice)->task_bytes;
	assert_in_range(bytes, history->policy.cap * 2 / 5, history->policy.cap / 2);
	assert_int_equal(history->slices.count, 60);
	world_deinit(&world);
}

static struct measure draw_count(uint64_t *seed, uint64_t in_a_thousand, uint64_t seconds)
{
	double count = 0;

	for (uint64_t i = 0; i < 1000 * seconds; i++)
		count += random_below(seed, 1000) < in_a_thousand;
	return (struct measure){ count, count * 1000, (double)seconds };
}

TEST(chance_is_no_change_and_a_doubling_is_one)
{
	uint64_t seed = 9;
	int false_alarms = 0;

	for (int i = 0; i < 1000; i++) {
		uint64_t share = 1 + random_below(&seed, 100), seconds = 1 + random_below(&seed, 3);

		false_alarms += measures_differ(draw_count(&seed, share, 1),
						draw_count(&seed, share, seconds));
		assert_true(measures_differ(draw_count(&seed, 200 + share, 1),
					    draw_count(&seed, 2 * (200 + share), seconds)));
	}
	assert_in_range(false_alarms, 0, 3);
	assert_false(measures_differ((struct measure){ 1e6, 1e6, 1 },
				     (struct measure){ 1.02e6, 1.02e6, 1 }));
	assert_false(measures_differ((struct measure){ 0, 0, 1 }, (struct measure){ 5, 5, 1 }));
	assert_true(measures_differ((struct measure){ 0, 0, 1 }, (struct measure){ 20, 20, 1 }));
}

static int mark_of(uint64_t earlier, uint64_t recent)
{
	struct trend_scale scale = { .cell = SECOND, .newest = 9 };
	uint64_t cells[TREND_CELLS] = { 0 };

	for (size_t i = 0; i < 10; i++) {
		scale.seconds[i] = 1;
		cells[i] = i < 7 ? earlier : recent;
	}
	return (int)trend_read(cells, &scale, 1).mark;
}

TEST(only_a_sharp_and_sure_rise_is_marked)
{
	assert_int_equal(mark_of(0, 50), TREND_NEW);
	assert_int_equal(mark_of(20, 100), TREND_RISING);
	assert_int_equal(mark_of(0, 1), TREND_STEADY);
	assert_int_equal(mark_of(500, 700), TREND_STEADY);
	assert_int_equal(mark_of(100, 0), TREND_STEADY);
}

static bool are_alike(const char *a, const char *b)
{
	struct object object = { a && strchr(a, ':') ? OBJECT_JIT : OBJECT_FILE, .name = "o" };

	return function_likeness(&(struct function){ &object, .name = (char *)a, .start = 1 }) ==
	       function_likeness(&(struct function){ &object, .name = (char *)b, .start = 2 });
}

TEST(a_rebuilt_function_is_known_by_its_name)
{
	assert_true(are_alike("parse", "parse"));
	assert_true(are_alike("parse.constprop.0.isra.0", "parse"));
	assert_true(are_alike("parse.llvm.123", "parse.llvm.987"));
	assert_true(are_alike("_ZN3app5parse17h0123456789abcdefE",
			      "_ZN3app5parse17hfedcba9876543210E"));
	assert_false(are_alike("main.run.func1.1", "main.run.func1.2"));
	assert_false(are_alike("main.part.Read", "main.part.Write"));
	assert_false(are_alike("_Z5parsei", "_Z5parsel"));
	assert_true(are_alike("JS:*f a.js:1:11", "JS:~f a.js:2:11"));
	assert_true(
		are_alike("LA$$Lambda$7/0x0000800c01;::run", "LA$$Lambda$12/0x0000801f00;::run"));
	assert_false(are_alike("JS:* a.js:1:11", "JS:* a.js:9:11"));
	assert_false(are_alike("JS:*f1 a.js:1:11", "JS:*f2 a.js:1:11"));
	assert_false(are_alike(NULL, NULL));
}

static void add_cycles(struct slice *slice, struct task *task, struct object *object, bool idle,
		       uint64_t period)
{
	struct function *function = function_get(object, "f", period, 1, 0);

	function->idle = idle;
	vec_push(&slice->entries,
		 { location_whole(function), NULL, task_hold(task), NULL, period, 1, 0, 0 });
	function_drop(function);
}

/* One CPU of four is busy for a second, half of it in our row, and all four count cycles. */
TEST(idle_cycles_are_no_cpu_time)
{
	static struct world world;
	struct tasks *tasks = &world.profile.tasks;
	struct slice *slice = slice_create(0, 0, SECOND);

	world_init(&world, 0);

	struct task *idle =
		tasks_add_old_task(tasks, tasks_get_process(tasks, 0, 0), 0, "swapper", 0);

	idle->is_context = true;
	add_cycles(slice, world.tasks[0], world.object, false, 500);
	add_cycles(slice, idle, world.profile.naming.kernel, true, 3000);
	add_cycles(slice, idle, world.profile.naming.kernel, false, 100);
	slice->totals = (struct totals){ .duration = SECOND, .period = 4000, .busy = SECOND };
	history_add(&world.profile.history, slice);

	struct tally tally =
		count_afresh(&world, &(struct query){ .until = NEVER, .fields = FIELD(SYMBOL) });

	assert_int_equal(tally.rows.count, 1);
	assert_float_equal(tally_cpu(&tally, tally.rows.items[0].period), 50, 0.01);
	tally_deinit(&tally, &world.profile);
	world_deinit(&world);
}

TEST(a_reused_pid_is_another_process)
{
	static struct world world;
	struct tasks *tasks = &world.profile.tasks;

	world_init(&world, 0);

	const struct task *old = world.tasks[0];
	const struct task *new = tasks_fork(tasks, world.shell, old->tid, old->tid, 100);

	assert_ptr_not_equal(new->process, old->process);
	assert_true(old->process->facts.exited);
	assert_ptr_equal(tasks_find_process(tasks, old->tid, 99), old->process);
	assert_ptr_equal(tasks_find_process(tasks, old->tid, 100), new->process);
	world_deinit(&world);
}

RUN_TESTS(cmocka_unit_test(ended_tasks_get_half_of_the_cap),
	  cmocka_unit_test(children_count_recursion_once_and_a_count_can_stop_within_a_slice),
	  cmocka_unit_test(totals_stay_exact_within_the_cap),
	  cmocka_unit_test(a_report_keeps_the_details_that_it_needs),
	  cmocka_unit_test(a_moving_window_equals_one_counted_afresh),
	  cmocka_unit_test(any_window_equals_its_samples),
	  cmocka_unit_test(a_timeline_of_a_function_is_counted_again_once_its_samples_are_named),
	  cmocka_unit_test(any_window_equals_its_samples_when_detail_is_given_up),
	  cmocka_unit_test(the_last_minute_keeps_its_detail_longest),
	  cmocka_unit_test(chance_is_no_change_and_a_doubling_is_one),
	  cmocka_unit_test(only_a_sharp_and_sure_rise_is_marked),
	  cmocka_unit_test(a_rebuilt_function_is_known_by_its_name),
	  cmocka_unit_test(idle_cycles_are_no_cpu_time),
	  cmocka_unit_test(a_reused_pid_is_another_process))
