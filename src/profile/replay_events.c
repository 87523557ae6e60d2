/* A recording's events, as the profile's. */
#include "profile/replay.h"

#include <inttypes.h>

#include "base/text.h"
#include "event/generic.h"

/* More are not shown beside each other. */
#define MOST_COLUMNS 8
/* Any PMU has so many counters. */
#define SURE_COUNTERS 4

static char *name_of(const struct recorded_event *recorded, const char *generic)
{
	const struct perf_event_attr *attr = &recorded->attr;
	const char *mode = attr->exclude_kernel == attr->exclude_user ? ""
			   : attr->exclude_kernel		      ? ":u"
								      : ":k";

	if (recorded->name)
		return text_clean(recorded->name);
	if (generic)
		return xasprintf("%s%s", generic, mode);
	if (attr->type == PERF_TYPE_RAW)
		return xasprintf("r%" PRIx64 "%s", (uint64_t)attr->config, mode);
	return xasprintf("type %u config %#" PRIx64 "%s", attr->type, (uint64_t)attr->config, mode);
}

static struct rate rate_of(const struct event *event)
{
	uint64_t value = event->attr.sample_period;

	if (event->attr.freq)
		return (struct rate){ .frequency = value };
	/* symtop itself turns a clock's frequency into a period. */
	if (event_is_clock(event) && value && value <= SECOND && SECOND / (SECOND / value) == value)
		return (struct rate){ .frequency = SECOND / value };
	return (struct rate){ .period = value };
}

static struct profile_event describe(const struct replay_setting *setting,
				     const struct recorded_event *recorded)
{
	AUTO_FREE char *generic = generic_event_name(recorded->attr.type, recorded->attr.config);
	AUTO_FREE char *name = name_of(recorded, generic);
	uint64_t type = recorded->attr.sample_type;
	struct profile_event made = { .event.scale = 1, .is_empty = !recorded->samples };
	struct event *event = &made.event;

	/* Metrics know a generic event by its encoding here. Others mean nothing on this CPU. */
	if (!generic || !generic_event_find(NULL, generic, event))
		event_add_part(event, NULL, recorded->attr.type, recorded->attr.config);
	event->attr = recorded->attr;
	memset(event->name, 0, sizeof(event->name));
	/* What is too long is cut between characters. */
	for (const char *at = name; text_next(&at) && at - name < EVENT_NAME_SIZE - 8;)
		memcpy(event->name, name, (size_t)(at - name));
	made.rate = rate_of(event);
	if (type & PERF_SAMPLE_CALLCHAIN && setting->with_stacks)
		made.stacks.mode = type & PERF_SAMPLE_STACK_USER ? STACKS_DWARF : STACKS_FP;
	made.memory = (struct memory_setting){
		.addresses = type & RECORD_MEMORY_FIELDS && setting->with_data,
		.sources = type & PERF_SAMPLE_DATA_SRC && event_needs_pmu(event),
		.by_latency =
			recorded->with_latency &&
			(setting->as_memory || (setting->in_steps && type & PERF_SAMPLE_DATA_SRC &&
						recorded->with_latency == recorded->samples)),
	};
	made.memory.accesses_only = made.memory.sources && setting->as_memory;
	return made;
}

static bool is_named(const char *name, const char *wanted)
{
	size_t length = strlen(wanted);

	return strncasecmp(name, wanted, length) == 0 && (!name[length] || name[length] == ':');
}

static bool is_wanted(const struct replay_setting *setting, const struct profile_event *event,
		      bool only_sampled)
{
	const struct perf_event_attr *attr = &event->event.attr;

	vec_foreach(name, setting->events)
		if (is_named(event->event.name, *name))
			return true;
	return !setting->events->count &&
	       (!event->is_empty || !(only_sampled || (attr->type == PERF_TYPE_SOFTWARE &&
						       attr->config == PERF_COUNT_SW_DUMMY)));
}

static struct error *check_names(const struct profile *profile,
				 const struct replay_setting *setting)
{
	const struct recording *recording = setting->recording;

	vec_foreach(name, setting->events) {
		AUTO_FREE char *list = NULL;
		bool found = false;

		vec_foreach(event, &profile->events)
			found |= is_named(event->event.name, *name);
		for (size_t i = 0; !found && i < MIN(recording->events.count, MOST_COLUMNS); i++)
			text_join(&list, ", ",
				  describe(setting, &recording->events.items[i]).event.name);
		if (!found)
			return error_create("%s has no event '%s'; it has %s", recording->name,
					    *name, list);
	}
	return profile->events.count ? NULL : error_create("%s has no samples", recording->name);
}

struct error *replay_choose_events(struct profile *profile, const struct replay_setting *setting,
				   unsigned *indexes)
{
	const struct recording *recording = setting->recording;
	size_t counters = 0;

	for (size_t i = 0; i < recording->events.count; i++) {
		struct recorded_event *recorded = &recording->events.items[i];
		struct profile_event event = describe(setting, recorded);
		char *end = event.event.name + strlen(event.event.name);

		counters += event_needs_pmu(&event.event);
		indexes[i] = EVENT_LIMIT;
		if (!is_wanted(setting, &event, recording->events.count > EVENT_LIMIT))
			continue;
		if (profile->events.count == EVENT_LIMIT)
			return error_create("%s has samples of over %d events; pick some with -e",
					    recording->name, EVENT_LIMIT);
		indexes[i] = (unsigned)profile->events.count;
		if (profile_event_index(profile, &event.event) != indexes[i])
			snprintf(end, 8, " #%u", (indexes[i] + 1) % 1000);
		recorded->layout.by_latency = event.memory.by_latency;
		profile_set_event(profile, indexes[i], &event);
	}
	vec_foreach(event, &profile->events)
		event->active = profile->events.count <= MOST_COLUMNS && !event->is_empty;
	profile->unscaled = counters > SURE_COUNTERS;
	return check_names(profile, setting);
}
