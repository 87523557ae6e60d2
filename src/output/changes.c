#include "output/changes.h"

#include <math.h>

#include "base/text.h"

#define LARGE_CHANGE 1.5

static const struct {
	const char *words, *name;
} units[] = {
	[COST_CPU_PERCENT] = { "CPU%", "cpu_percent" },
	[COST_PER_SECOND] = { "a second", "per_second" },
	[COST_THREADS] = { "threads", "threads" },
	[COST_SECONDS] = { "seconds", "seconds" },
	[COST_EVENTS] = { "in all", "events" },
};

int change_grade(struct change_of_cost change)
{
	if (!change.sure)
		return 0;
	if (change.now > change.before)
		return change.now >= LARGE_CHANGE * change.before ? 2 : 1;
	return change.before >= LARGE_CHANGE * change.now ? -2 : -1;
}

const char *change_cost_text(char buffer[static 16], enum cost_unit unit, double cost,
			     bool with_sign)
{
	const char *sign = !with_sign ? "" : cost < 0 ? "-" : "+";
	double size = fabs(cost);
	char magnitude[16];

	if (unit == COST_CPU_PERCENT)
		snprintf(buffer, 16, "%s%.*f", sign, size < 0.095 ? 2 : size < 999.5, size);
	else if (unit == COST_THREADS)
		snprintf(buffer, 16, "%s%.*f", sign, size < 99.5 ? 2 : 0, size);
	else if (unit == COST_SECONDS)
		snprintf(buffer, 16, "%s%.*fs", sign, size < 9.9995 ? 3 : size < 999.5, size);
	else
		snprintf(buffer, 16, "%s%.14s", sign, text_magnitude(magnitude, size));
	return buffer;
}

void change_put(struct line *line, const struct comparison *comparison,
		struct change_of_cost change)
{
	enum cost_unit unit = comparison->unit;
	enum role role = !change.sure		      ? ROLE_DIM
			 : change.now > change.before ? ROLE_HOT
						      : ROLE_WARM;
	char before[16], now[16];

	line_add(line, ROLE_PLAIN, "%s → %s ", change_cost_text(before, unit, change.before, false),
		 change_cost_text(now, unit, change.now, false));
	if (unit != COST_SECONDS)
		line_add(line, ROLE_PLAIN, "%s ", units[unit].words);
	if (change.before > 0)
		line_add(line, role, "(%+.0f%%", 100 * (change.now / change.before - 1));
	else
		line_put(line, role, change.now > 0 ? "(new" : "(none");
	line_put(line, role, change.sure ? ")" : ", within noise)");
}

void change_set_fields(json_t *object, struct change_of_cost change)
{
	json_object_update_new(object,
			       json_pack("{so so so sb so sI}", "cost", format_number(change.now),
					 "baseline_cost", format_number(change.before), "change",
					 format_number(change.now - change.before), "significant",
					 change.sure, "baseline_overhead",
					 format_number(change.share_before), "baseline_samples",
					 (json_int_t)change.samples_before));
}

json_t *change_summary(const struct comparison *comparison)
{
	json_t *summary = alloc_check(
		json_pack("{ss ss so}", "baseline", comparison->baseline->label, "unit",
			  units[comparison->unit].name, "baseline_seconds",
			  format_number(clock_seconds(comparison->before.totals.duration))));

	change_set_fields(summary, comparison_of_row(comparison, NULL));
	return summary;
}
