#include "base/clock.h"
#include "output/formats.h"
#include "output/stat_report.h"

static json_t *exact(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

static json_t *count_json(const struct stats *stats, const struct stat_style *style,
			  const struct stat_part *part, size_t index)
{
	const struct event *event = &stats->plan.events.items[index];
	const struct error *problem = stats->problems[index];
	AUTO_FREE char *name = stat_event_name(style, event, event->name);
	double value = part->mean.values[index];
	bool whole = event->scale == 1 && !style->repeated && value < 0x1p63;
	json_t *object = alloc_check(json_pack(
		"{ss so ss ss so}", "event", name, "value",
		whole ? json_integer(llround(value)) : exact(value), "unit", event->unit, "status",
		problem	       ? "not supported"
		: isnan(value) ? "not counted"
			       : "counted",
		"running",
		format_number(problem ? NAN : 100 * count_coverage(part->mean.counts[index]))));

	if (problem)
		json_object_set_new(object, "reason", json_string(problem->message));
	if (style->repeated)
		json_object_set_new(object, "spread",
				    format_number(average_spread(&part->averages[index])));
	return object;
}

static void set_place(const struct stats *stats, const struct stat_part *part, json_t *object)
{
	static const char *const keys[] = { [SPLIT_CORE] = "core",
					    [SPLIT_SOCKET] = "socket",
					    [SPLIT_NODE] = "node",
					    [SPLIT_THREAD] = "thread" };

	if (stats->split == SPLIT_CPU || stats->split == SPLIT_THREAD)
		json_object_set_new(object, stats->split == SPLIT_CPU ? "cpu" : "tid",
				    json_integer(part->number));
	if (keys[stats->split])
		json_object_set_new(object, keys[stats->split], json_string(part->label));
}

static void set_metrics(const struct stats *stats, const struct stat_part *part, json_t *object)
{
	const struct planned_metric *bottleneck = plan_bottleneck(&stats->plan, part->mean.values);
	json_t *values = json_object();

	vec_foreach(planned, &stats->plan.metrics)
		json_object_set_new(values, planned->metric->name,
				    exact(reading_metric(&part->mean, &stats->plan, planned)));
	json_object_set_new(object, "metrics", values);
	if (bottleneck)
		json_object_set_new(object, "bottleneck", json_string(bottleneck->metric->name));
}

void stat_json_print(const struct stats *stats, const struct stat_style *style,
		     const struct stat_part *part, double time, FILE *out)
{
	json_t *object = alloc_check(json_pack("{ss so sI}", "target", style->target, "seconds",
					       exact(stats->elapsed.mean), "runs",
					       (json_int_t)stats->elapsed.count));
	json_t *counts = json_array();
	string_vec notes = { 0 };

	if (!isnan(time))
		json_object_set_new(object, "time", format_number(time));
	if (style->interrupted)
		json_object_set_new(object, "interrupted", json_true());
	set_place(stats, part, object);
	if (style->repeated)
		json_object_set_new(object, "seconds_spread",
				    format_number(average_spread(&stats->elapsed)));
	if (stats->user.count) {
		json_object_set_new(object, "user_seconds", exact(stats->user.mean));
		json_object_set_new(object, "system_seconds", exact(stats->system.mean));
	}
	for (size_t i = 0; i < stats->plan.events.count; i++)
		if (stat_shows_event(stats, part, i))
			json_array_append_new(counts, count_json(stats, style, part, i));
	json_object_set_new(object, "counts", counts);
	set_metrics(stats, part, object);
	stat_list_notes(stats, style, &notes);
	format_add_notes(object, &notes);
	string_vec_deinit(&notes);
	format_print_json(object, out);
}
