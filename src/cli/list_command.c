/* symtop list: events and sets of metrics, and whether each works on this machine. */
#include "cli/run.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/text.h"
#include "event/tracepoint.h"
#include "event/vendor.h"
#include "output/formats.h"
#include "source/probe.h"

#define NAME_WIDTH 34

struct lister {
	const struct options *options;
	const struct machine *machine;
	const struct error *refusal; /* of all perf events */
	size_t listed;
	enum event_kind kind; /* of the latest */
};

static bool is_kind(const char *pattern, enum event_kind kind)
{
	/* perf's words for them. */
	static const char *const others[KIND_COUNT] = { "hw", "sw", "hwcache", "metricgroup" };
	AUTO_FREE char *plural = xasprintf("%ss", event_kind_name(kind));

	return strcasecmp(pattern, event_kind_name(kind)) == 0 ||
	       strcasecmp(pattern, plural) == 0 ||
	       (others[kind] && strcasecmp(pattern, others[kind]) == 0);
}

static bool matches(const struct event_description *entry, const char *pattern)
{
	if (is_kind(pattern, entry->kind))
		return true;
	if (strpbrk(pattern, "*?["))
		return fnmatch(pattern, entry->name, FNM_CASEFOLD) == 0;
	return strcasestr(entry->name, pattern) ||
	       (entry->alias && strcasestr(entry->alias, pattern)) ||
	       (entry->kind != KIND_TRACEPOINT && strlen(pattern) > 3 &&
		strcasestr(entry->help, pattern));
}

/* Those of a set's metrics that can be counted here; where none can, all. */
static json_t *list_members(const struct lister *lister, const char *set, bool works)
{
	json_t *names = json_array();
	metric_vec members = { 0 };
	struct plan plan = { 0 };
	struct prober prober;

	prober_init(&prober, lister->machine, USE_COUNT, NULL);
	error_destroy(metrics_add_named(&members, set));
	vec_foreach(metric, &members)
		if (!works || plan_add(&plan, *metric, &prober.judge))
			json_array_append_new(names, json_string((*metric)->name));
	plan_deinit(&plan);
	vec_deinit(&members);
	return names;
}

static void print_text(struct lister *lister, const struct event_description *entry,
		       const char *status, const char *reason, const json_t *members)
{
	/* Hardware and software events come mixed, by usefulness. */
	enum event_kind kind = entry->kind == KIND_SOFTWARE ? KIND_HARDWARE : entry->kind;
	AUTO_FREE char *name = entry->alias ? xasprintf("%s, %s", entry->name, entry->alias)
					    : text_clean(entry->name);
	AUTO_FREE char *help = text_clean(entry->help);
	static const char *const headings[KIND_COUNT] = {
		[KIND_HARDWARE] = "Events, for -e",
		[KIND_CACHE] = "Cache events",
		[KIND_METRIC_SET] =
			"Sets of metrics, for stat -M and, where they can be sampled, --metrics",
		[KIND_PMU] = "Events that the kernel's drivers name",
		[KIND_VENDOR] = "The CPU vendor's events",
		[KIND_TRACEPOINT] = "Tracepoints",
	};

	if (!lister->listed || kind != lister->kind)
		printf("%s%s:\n", lister->listed ? "\n" : "", headings[kind]);
	lister->kind = kind;
	printf("  %-*s %-11s %s", NAME_WIDTH, name, status, help);
	printf(reason ? " [%s]\n" : "\n", reason);
	for (size_t i = 0, column = 0; i < json_array_size(members); i++) {
		const char *member = json_string_value(json_array_get(members, i));
		bool ends = i + 1 == json_array_size(members) || column + strlen(member) > 60;

		column +=
			(size_t)printf("%s%s%s", column ? " " : "      ", member, ends ? "\n" : "");
		column *= !ends;
	}
}

static void list_entry(struct lister *lister, const struct event_description *entry)
{
	bool is_set = entry->kind == KIND_METRIC_SET;
	AUTO_ERROR struct error *unsampled =
		lister->refusal ? error_create("%s", lister->refusal->message)
				: probe_name(lister->machine, entry->name, is_set, USE_SAMPLE);
	AUTO_ERROR struct error *uncounted =
		unsampled && !lister->refusal
			? probe_name(lister->machine, entry->name, is_set, USE_COUNT)
			: NULL;
	bool counts = !uncounted && !lister->refusal;
	const struct error *problem = uncounted ? uncounted : unsampled;
	AUTO_FREE char *reason = problem ? text_clean(problem->message) : NULL;
	json_t *members = is_set ? list_members(lister, entry->name, counts) : NULL;

	if (lister->options->style.format == FORMAT_JSON) {
		AUTO_FREE char *name = text_clean(entry->name);
		AUTO_FREE char *help = text_clean(entry->help);

		format_print_json(json_pack("{ss ss* ss ss sb sb ss* sO*}", "name", name, "alias",
					    entry->alias, "kind", event_kind_name(entry->kind),
					    "description", help, "sample", !unsampled, "count",
					    counts, "reason", reason, "metrics", members),
				  stdout);
	} else {
		print_text(lister, entry,
			   !unsampled ? "works"
			   : counts   ? "stat only"
				      : "unavailable",
			   lister->refusal || counts ? NULL : reason, members);
	}
	json_decref(members);
	lister->listed++;
}

static struct error *explain_none(const char *pattern)
{
	const char *lack = is_kind(pattern, KIND_TRACEPOINT) || strchr(pattern, ':')
				   ? tracepoints_lack()
			   : is_kind(pattern, KIND_VENDOR) ? vendor_events_lack()
							   : NULL;

	if (lack)
		return error_create("nothing matches '%s'; %s", pattern, lack);

	struct error *error = event_explain_unknown(pattern);

	error->usage = false;
	return error;
}

static void print_lacks(const struct lister *lister)
{
	const char *lacks[] = { lister->refusal ? lister->refusal->message : NULL,
				lister->options->patterns.count ? NULL : tracepoints_lack(),
				lister->options->patterns.count || machine_lacks_pmu()
					? NULL
					: vendor_events_lack() };

	for (size_t i = 0; i < ARRAY_SIZE(lacks); i++)
		if (lacks[i] && lister->options->style.format != FORMAT_JSON)
			printf("\n# %s\n", lacks[i]);
}

struct error *list_command(struct run *run, struct options *options)
{
	AUTO_ERROR struct error *refusal = machine_init(&run->machine);
	struct lister lister = { options, &run->machine, refusal, 0, 0 };
	event_catalog catalog;

	event_catalog_init(&catalog);
	vec_foreach(entry, &catalog) {
		bool wanted = !options->patterns.count;

		vec_foreach(pattern, &options->patterns)
			wanted |= matches(entry, text_trim(*pattern));
		if (wanted)
			list_entry(&lister, entry);
	}
	event_catalog_deinit(&catalog);
	if (!lister.listed)
		return explain_none(text_trim(options->patterns.items[0]));
	print_lacks(&lister);
	return fflush(stdout) == 0 && !ferror(stdout)
		       ? NULL
		       : error_create("cannot write the list: %s", strerror(errno));
}
