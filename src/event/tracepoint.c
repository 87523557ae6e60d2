#include "event/tracepoint.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"

char *tracepoints_folder(void)
{
	static const char *const places[] = { "kernel/tracing", "kernel/debug/tracing" };
	int failure = 0;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *list = xasprintf("%s/%s/available_events", pmu_sysfs(), places[i]);

		if (access(list, R_OK) == 0)
			return xasprintf("%s/%s", pmu_sysfs(), places[i]);
		failure = failure ? failure : errno;
	}
	errno = failure;
	return NULL;
}

const char *tracepoints_lack(void)
{
	AUTO_FREE char *folder = tracepoints_folder();

	if (folder)
		return NULL;
	if (errno == EACCES)
		return geteuid()
			       ? "only root may read the tracepoints; run symtop with sudo"
			       : "only the host's root may read the tracepoints; run symtop there";
	return geteuid() ? "for tracepoints: sudo mount -t tracefs none /sys/kernel/tracing"
			 : "for tracepoints: mount -t tracefs none /sys/kernel/tracing";
}

static FILE *open_list(void)
{
	AUTO_FREE char *folder = tracepoints_folder();
	AUTO_FREE char *path = folder ? xasprintf("%s/available_events", folder) : NULL;

	return path ? fopen(path, "re") : NULL;
}

static bool next_name(FILE *list, char name[static EVENT_NAME_SIZE])
{
	return list && fscanf(list, "%159s", name) == 1;
}

static bool define(const char *name, struct event *event)
{
	AUTO_FREE char *folder = tracepoints_folder();
	const char *colon = strchr(name, ':');
	char id[32];

	if (!folder || !colon ||
	    file_read(id, sizeof(id), "%s/events/%.*s/%s/id", folder, (int)(colon - name), name,
		      colon + 1) <= 0)
		return false;
	event_add_part(event, NULL, PERF_TYPE_TRACEPOINT, strtoull(id, NULL, 10));
	snprintf(event->name, sizeof(event->name), "%s", name);
	/* These two subsystems fire with the user's registers. */
	event->needs_kernel = strncmp(name, "syscalls:", 9) != 0 && strncmp(name, "probe_", 6) != 0;
	return true;
}

bool tracepoint_find(const char *name, struct event *event)
{
	if (define(name, event))
		return true;

	AUTO_FCLOSE FILE *list = open_list();

	for (char other[EVENT_NAME_SIZE]; next_name(list, other);)
		if (strcasecmp(other, name) == 0)
			return define(other, event);
	return false;
}

void tracepoints_list(event_catalog *catalog)
{
	AUTO_FCLOSE FILE *list = open_list();

	for (char name[EVENT_NAME_SIZE]; next_name(list, name);)
		vec_push(catalog,
			 { xstrdup(name), xstrdup("a tracepoint"), NULL, KIND_TRACEPOINT });
}
