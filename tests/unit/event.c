#include "unit/unit.h"

#include <errno.h>

#include "event/catalog.h"
#include "source/machine.h"

static struct event parsed(const char *name)
{
	struct event event;

	/* This makes libpfm4 encode for any CPU that it knows, not only for this one. */
	setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
	assert_null(event_parse(name, &event));
	return event;
}

TEST(names_have_the_kernels_numbers)
{
	static const struct {
		const char *typed, *name;
		uint32_t type;
		uint64_t config;
	} cases[] = {
		{ "CPU-Cycles", "cycles", 0, 0 },
		{ " branch-misses\r", "branch-misses", 0, 5 },
		{ "faults", "page-faults", 1, 2 },
		{ "cs", "context-switches", 1, 3 },
		{ "l1-dcache-load-misses", "L1-dcache-load-misses", 3, 0x10000 },
		{ "LLC-stores", "LLC-stores", 3, 0x102 },
		{ "dTLB-prefetch-misses", "dTLB-prefetch-misses", 3, 0x10203 },
#ifdef __x86_64__
		{ "skl::mem_load_retired.l3_miss", "skl::mem_load_retired.l3_miss", 4, 0x20d1 },
		{ "skl::UOPS_ISSUED:ANY:c=1:i=1", "skl::UOPS_ISSUED:ANY:c=1:i=1", 4, 0x180010e },
#endif
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct event event = parsed(cases[i].typed);

		assert_string_equal(event.name, cases[i].name);
		assert_int_equal(event.attr.type, cases[i].type);
		assert_int_equal(event.attr.config, cases[i].config);
		assert_false(event.attr.exclude_kernel || event.attr.exclude_hv ||
			     event.attr.exclude_guest);
	}
}

TEST(modifiers_set_modes_and_precision)
{
	struct event event = parsed("cycles:upp");

	assert_true(event.attr.exclude_kernel && !event.attr.exclude_user && !event.best_precision);
	assert_int_equal(event.attr.precise_ip, 2);
	event = parsed("cycles:kP");
	assert_true(event.attr.exclude_user && event.needs_kernel && event.best_precision);
	assert_int_equal(parsed("cpu-clock:ppp").attr.precise_ip, 0);
}

TEST(impossible_names_are_refused)
{
	static const char *const names[] = { "", "iTLB-stores", "cycles:pppp", "cs:u",
					     "skl::NOPE" };
	struct event event;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_ERROR struct error *error = event_parse(names[i], &event);

		assert_true(error && error->usage);
	}
}

TEST(every_generic_name_in_the_catalog_parses)
{
	event_catalog catalog;

	event_catalog_init(&catalog);
	assert_true(catalog.count >= 50);
	vec_foreach(entry, &catalog)
		if (entry->kind < KIND_METRIC_SET)
			assert_string_equal(parsed(entry->name).name, entry->name);
	event_catalog_deinit(&catalog);
}

TEST(a_refusal_names_its_remedy)
{
	AUTO_ERROR struct error *debian = machine_explain_refusal(EACCES, 3, false);
	AUTO_ERROR struct error *container = machine_explain_refusal(EPERM, 2, true);

	assert_non_null(strstr(debian->message, "sudo sysctl kernel.perf_event_paranoid=2"));
	assert_non_null(strstr(container->message, "--cap-add PERFMON"));
}

RUN_TESTS(cmocka_unit_test(names_have_the_kernels_numbers),
	  cmocka_unit_test(modifiers_set_modes_and_precision),
	  cmocka_unit_test(impossible_names_are_refused),
	  cmocka_unit_test(every_generic_name_in_the_catalog_parses),
	  cmocka_unit_test(a_refusal_names_its_remedy))
