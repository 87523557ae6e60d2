/* <linux/perf_event.h> must come before libpfm4's headers, or they use an incomplete copy. */
#include "event/vendor.h"

#include <ctype.h>
#include <perfmon/pfmlib_perf_event.h>

#include "base/library.h"

static struct {
	LIBRARY_POINTER(pfm_initialize);
	LIBRARY_POINTER(pfm_strerror);
	LIBRARY_POINTER(pfm_get_os_event_encoding);
	LIBRARY_POINTER(pfm_get_pmu_info);
	LIBRARY_POINTER(pfm_get_event_next);
	LIBRARY_POINTER(pfm_get_event_info);
	LIBRARY_POINTER(pfm_get_event_attr_info);
} pfm;

static struct error *load(void)
{
	static const struct library_function functions[] = {
		LIBRARY_FUNCTION(pfm, pfm_initialize),
		LIBRARY_FUNCTION(pfm, pfm_strerror),
		LIBRARY_FUNCTION(pfm, pfm_get_os_event_encoding),
		LIBRARY_FUNCTION(pfm, pfm_get_pmu_info),
		LIBRARY_FUNCTION(pfm, pfm_get_event_next),
		LIBRARY_FUNCTION(pfm, pfm_get_event_info),
		LIBRARY_FUNCTION(pfm, pfm_get_event_attr_info),
		{ 0 },
	};
	static bool loaded;

	if (loaded)
		return NULL;
	TRY(library_load("libpfm.so.4", "libpfm4", functions));

	int result = pfm.pfm_initialize();

	if (result != PFM_SUCCESS)
		return error_create("libpfm4 does not start: %s", pfm.pfm_strerror(result));
	loaded = true;
	return NULL;
}

struct error *vendor_event_find(const char *name, struct event *event)
{
	AUTO_ERROR struct error *missing = load();
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof(request) };
	int result = missing ? PFM_ERR_NOTFOUND
			     : pfm.pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3,
							     PFM_OS_PERF_EVENT_EXT, &request);
	const struct pmu *owner = pmus_core()->count ? pmus_core()->items[0] : NULL;

	/* An unknown unit mask is a typo like any other. */
	if (result == PFM_ERR_NOTFOUND || result == PFM_ERR_ATTR)
		return NULL;
	if (result != PFM_SUCCESS)
		return error_usage("bad event '%s': %s; symtop list has the names", name,
				   pfm.pfm_strerror(result));
	vec_foreach(pmu, pmus_all())
		if ((*pmu)->type == attr.type)
			owner = *pmu;
	event_add_part(event, owner, attr.type, attr.config);
	event->parts[0].config[1] = attr.config1;
	event->parts[0].config[2] = attr.config2;
	event_part_apply(event->parts, &event->attr);
	/* Unless a level was named, exclude nothing: some PMUs refuse any such bit. */
	event->attr.exclude_user = attr.exclude_user;
	event->attr.exclude_kernel = attr.exclude_kernel;
	event->attr.exclude_hv = attr.exclude_user || attr.exclude_kernel;
	event->attr.precise_ip = attr.precise_ip;
	*(attr.freq ? &event->frequency : &event->period) = attr.sample_period;
	return NULL;
}

static void add(event_catalog *catalog, char *name, const char *help)
{
	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	vec_push(catalog, { name, xstrdup(help ? help : ""), NULL, KIND_VENDOR });
}

/* An event that has unit masks is listed once for each, as event.mask. */
static void list_event(event_catalog *catalog, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	size_t before = catalog->count;

	if (pfm.pfm_get_event_info(index, PFM_OS_PERF_EVENT_EXT, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm.pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT_EXT, &mask) ==
			    PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK)
			add(catalog, xasprintf("%s.%s", event.name, mask.name), mask.desc);
	}
	if (catalog->count == before)
		add(catalog, xstrdup(event.name), event.desc);
}

void vendor_events_list(event_catalog *catalog)
{
	AUTO_ERROR struct error *missing = load();

	for (int id = PFM_PMU_NONE; !missing && id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm.pfm_get_pmu_info((pfm_pmu_t)id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = pmu.first_event; index >= 0; index = pfm.pfm_get_event_next(index))
			list_event(catalog, index);
	}
}

const char *vendor_events_lack(void)
{
	AUTO_ERROR struct error *missing = load();
	event_catalog catalog = { 0 };

	vendor_events_list(&catalog);

	bool any = catalog.count;

	event_catalog_deinit(&catalog);
	if (missing)
		return "for the CPU vendor's names, install libpfm4";
	return any ? NULL : "libpfm4 does not know this CPU's names, so give its code, as in r20d1";
}
