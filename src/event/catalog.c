#include "event/catalog.h"

#include "base/text.h"
#include "event/generic.h"
#include "event/metric.h"
#include "event/tracepoint.h"
#include "event/vendor.h"

const char *event_kind_name(enum event_kind kind)
{
	static const char *const names[] = { "hardware", "software", "cache",	  "metric",
					     "pmu",	 "vendor",   "tracepoint" };

	return names[kind];
}

static bool is_listed(const event_catalog *catalog, size_t from, const char *name)
{
	for (size_t i = from; i < catalog->count; i++)
		if (strcmp(catalog->items[i].name, name) == 0)
			return true;
	return false;
}

/* A core's own names need no PMU before them. */
static void list_aliases(event_catalog *catalog, const struct pmu *pmu, size_t first)
{
	AUTO_FREE char *family = pmu_family_name(pmu);
	string_vec names = { 0 };

	pmu_list(pmu, "events", &names);
	vec_foreach(name, &names) {
		AUTO_FREE char *spelled =
			pmu->is_core ? xstrdup(*name) : xasprintf("%s/%s/", family, *name);
		AUTO_FREE char *file = xasprintf("events/%s", *name);
		char terms[PMU_TEXT_SIZE];

		if (!generic_event_find(NULL, spelled, &(struct event){ 0 }) &&
		    !is_listed(catalog, first, spelled) && pmu_read(pmu, file, terms))
			vec_push(catalog, { TAKE(spelled), xasprintf("%s/%s/", family, terms), NULL,
					    KIND_PMU });
	}
	string_vec_deinit(&names);
}

void event_catalog_init(event_catalog *catalog)
{
	const struct pmu *sibling = NULL;

	*catalog = (event_catalog){ 0 };
	generic_events_list(catalog);
	for (const struct metric_set *set = metric_sets; set->name; set++)
		vec_push(catalog,
			 { xstrdup(set->name), xstrdup(set->help), NULL, KIND_METRIC_SET });

	size_t first = catalog->count;

	vec_foreach(pmu, pmus_all())
		if (TAKE_OR(sibling, (*pmu)->sibling) != *pmu)
			list_aliases(catalog, *pmu, first);
	vendor_events_list(catalog);
	tracepoints_list(catalog);
}

void event_catalog_deinit(event_catalog *catalog)
{
	vec_foreach(entry, catalog) {
		free(entry->name);
		free(entry->help);
	}
	vec_deinit(catalog);
}

static bool is_in_vmstat(const char *name)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/vmstat", "re");
	char word[64];

	while (file && fscanf(file, "%63s %*s", word) == 1)
		if (strcasecmp(word, name) == 0)
			return true;
	return false;
}

static struct error *explain_other_thing(const char *name)
{
	bool family;

	if (metric_set_find(name) || metric_find(name))
		return error_usage("%s is a metric, made from several events; give it to --metrics",
				   name);
	if (strcasecmp(name, "dummy") == 0 || strcasecmp(name, "bpf-output") == 0)
		return error_usage("%s counts nothing; it only carries other records", name);
	if (strncasecmp(name, "sdt_", 4) == 0 || *name == '%')
		return error_usage("%s is a marker in a program; perf probe makes it a tracepoint",
				   name);
	if (pmu_find(name, &family))
		return error_usage("%s is a PMU; name an event of it, as in %s/NAME/", name, name);
	if (is_in_vmstat(name))
		return error_usage(
			"%s is no perf event but a total that the kernel keeps; read it in "
			"/proc/vmstat",
			name);
	return NULL;
}

struct error *event_explain_unknown(const char *name)
{
	event_catalog catalog;
	string_vec names = { 0 };

	TRY(explain_other_thing(name));
	event_catalog_init(&catalog);
	vec_foreach(entry, &catalog) {
		if (entry->kind != KIND_METRIC_SET)
			vec_push(&names, TAKE(entry->name));
		if (entry->alias)
			vec_push(&names, xstrdup(entry->alias));
	}

	AUTO_FREE char *nearest = text_nearest(name, &names);
	const char *lack = strchr(name, ':') && !strstr(name, "::") ? tracepoints_lack()
			   : strpbrk(name, "._")		    ? vendor_events_lack()
								    : NULL;

	string_vec_deinit(&names);
	event_catalog_deinit(&catalog);
	if (!pmus_core()->count &&
	    (text_starts_with(name, "mem-") || text_starts_with(name, "topdown-")))
		return error_usage(
			"unknown event '%s'; a CPU's PMU gives it, and this machine has none",
			name);
	if (nearest)
		return error_usage("unknown event '%s'; did you mean %s?", name, nearest);
	return error_usage("unknown event '%s'; %s", name,
			   lack ? lack : "symtop list has the names");
}
