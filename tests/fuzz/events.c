/* What people type for events, metrics and CPUs, on the made-up machine in SYSFS_PATH. */
#include "fuzz/fuzz.h"

#include "base/parse.h"
#include "event/plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = fuzz_text(data, size);
	struct plan plan = { 0 };
	metric_vec chosen = { 0 };
	int_vec cpus = { 0 };
	struct event one;

	/* Suggestions for an unknown name take a hundred times as long as all the rest. */
	if (size % 32 == 0)
		error_destroy(event_parse_list(text, &plan.events));
	else if (event_parse_known(NULL, text, &one))
		vec_push(&plan.events, one);
	vec_foreach(event, &plan.events) {
		assert(event->part_count && event->part_count <= EVENT_MOST_PARTS);
		event_limit_mode(event, true);
		assert(memchr(event->name, 0, sizeof(event->name)));
	}
	if (plan.events.count > 1)
		plan_derive(&plan);
	error_destroy(metrics_add_named(&chosen, text));
	parse_cpu_list(text, &cpus);
	vec_deinit(&cpus);
	vec_deinit(&chosen);
	plan_deinit(&plan);
	return 0;
}
