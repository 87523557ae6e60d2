#include "output/gate.h"

#include <errno.h>

#include "base/text.h"

#define LARGEST_BASELINE (16u << 20)
#define HOW_TO_SAVE "save one with: symtop stat --format json -o FILE"

void gate_deinit(struct gate *gate)
{
	vec_foreach(limit, &gate->limits)
		free(limit->name);
	vec_deinit(&gate->limits);
	json_decref(gate->baseline);
}

static struct error *add_limit(struct gate *gate, const char *option, char *item, bool fails)
{
	char *equals = strrchr(item, '='), *end = item;
	double percent = equals ? strtod(equals + 1, &end) : NAN;

	if (!isfinite(percent) || end == equals + 1 || end[strspn(end, " \t\r\n%")] ||
	    equals == item)
		return error_usage("%s takes NAME=PERCENT, such as instructions=5; not '%s'",
				   option, item);
	*equals = '\0';
	vec_push(&gate->limits, { xstrdup(text_trim(item)), percent, fails });
	return NULL;
}

struct error *gate_add_limits(struct gate *gate, const char *option, const char *text, bool fails)
{
	AUTO_FREE char *copy = xstrdup(text);
	size_t before = gate->limits.count;

	for (char *rest = copy, *item; (item = event_take_item(&rest));)
		if (*item)
			TRY(add_limit(gate, option, item, fails));
	return gate->limits.count > before ? NULL : error_usage("%s needs a value", option);
}

/* The present value, and the name that JSON has for it. The caller frees the name. */
static double find_present(const struct stats *stats, const struct stat_style *style,
			   const char *typed, char **name)
{
	const struct planned_metric *planned = plan_find(&stats->plan, typed);
	const struct stat_part *whole = stats->parts.items;

	if (strcasecmp(typed, "seconds") == 0) {
		*name = xstrdup("seconds");
		return stats->elapsed.mean;
	}
	if (planned) {
		*name = xstrdup(planned->metric->name);
		return whole ? reading_metric(&whole->mean, &stats->plan, planned) : NAN;
	}

	size_t index = stats_find_event(stats, typed);
	const struct event *event = &stats->plan.events.items[index];

	*name = stat_event_name(style, event, event->name);
	return whole ? whole->mean.values[index] : NAN;
}

static double find_saved(const json_t *run, const char *name)
{
	const json_t *value = strcmp(name, "seconds") == 0
				      ? json_object_get(run, name)
				      : json_object_get(json_object_get(run, "metrics"), name);
	const json_t *counts = json_object_get(run, "counts");

	for (size_t i = 0; !value && i < json_array_size(counts); i++) {
		const char *event =
			json_string_value(json_object_get(json_array_get(counts, i), "event"));

		if (event && strcmp(event, name) == 0)
			value = json_object_get(json_array_get(counts, i), "value");
	}
	return json_is_number(value) ? json_number_value(value) : NAN;
}

static struct error *read_run(struct gate *gate)
{
	AUTO_FCLOSE FILE *file = fopen(gate->path, "re");
	AUTO_FREE char *text = xmalloc(LARGEST_BASELINE + 1);
	size_t size = file ? fread(text, 1, LARGEST_BASELINE + 1, file) : 0;
	json_error_t failure;

	if (!file || ferror(file))
		return error_create("cannot read %s: %s; " HOW_TO_SAVE, gate->path,
				    strerror(errno));
	if (size > LARGEST_BASELINE)
		return error_create("%s is over 16 MiB, so it is not one saved run; " HOW_TO_SAVE,
				    gate->path);

	/* Some editors start a file with a byte order mark. */
	size_t skipped = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

	gate->baseline =
		json_loadb(text + skipped, size - skipped, JSON_DECODE_INT_AS_REAL, &failure);
	if (!gate->baseline && json_error_code(&failure) == json_error_end_of_input_expected)
		return error_create(
			"%s has more than one report, from line %d on; save a run without "
			"-I, --append or a split by CPU or thread",
			gate->path, failure.line);
	if (!gate->baseline)
		return error_create("%s is not JSON (line %d: %s); " HOW_TO_SAVE, gate->path,
				    failure.line, failure.text);
	if (!json_is_array(json_object_get(gate->baseline, "counts")))
		return error_create("%s is not a run of stat; " HOW_TO_SAVE, gate->path);
	if (json_object_get(gate->baseline, "interrupted"))
		return error_create("%s is of a run that was interrupted; save a whole one",
				    gate->path);
	return NULL;
}

struct error *gate_load(struct gate *gate, const struct stats *stats,
			const struct stat_style *style)
{
	TRY(read_run(gate));
	vec_foreach(limit, &gate->limits) {
		AUTO_FREE char *name = NULL;

		find_present(stats, style, limit->name, &name);
		if (isnan(find_saved(gate->baseline, name)))
			return error_create(
				"%s has no value for %s; save a run that counts it, with the "
				"same privilege",
				gate->path, name);
	}
	return NULL;
}

struct error *gate_check(const struct gate *gate, const struct stats *stats,
			 const struct stat_style *style, FILE *out)
{
	size_t failures = 0;

	if (gate->path && style->interrupted)
		return error_create("the run was interrupted, so it cannot be compared with %s",
				    gate->path);
	vec_foreach(limit, &gate->limits) {
		AUTO_FREE char *name = NULL;
		double now = find_present(stats, style, limit->name, &name);
		double before = find_saved(gate->baseline, name);
		double change = now == before ? 0 : 100 * (now - before) / before;
		bool falling = signbit(limit->percent);

		/* What could not be measured has not been shown to be fine. */
		if (falling ? change >= limit->percent : change <= limit->percent)
			continue;
		failures += limit->fails;
		fprintf(out, "symtop: %s: %s ", limit->fails ? "failure" : "warning", name);
		if (isnan(now))
			fputs("was not counted in this run\n", out);
		else if (before == 0)
			fprintf(out, "has grown from 0 to %.10g\n", now);
		else
			fprintf(out, "has %s by %.1f%%, from %.10g to %.10g; the limit is %g%%\n",
				falling ? "fallen" : "grown", fabs(change), before, now,
				fabs(limit->percent));
	}
	return failures ? error_create("%zu of the limits on change from %s failed", failures,
				       gate->path)
			: NULL;
}
