#include "event/terms.h"

#include <ctype.h>
#include <errno.h>

#include "base/text.h"
#include "event/generic.h"
#include "event/vendor.h"

struct term {
	const char *name, *value;
};

struct builder {
	struct event *event;
	struct event_part *part;
	bool vendor_names;
	string_vec owed;  /* the terms that an alias has left to the user */
	string_vec given; /* those that have a value, before or after the alias */
};

static bool parse_number(const char *text, int base, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, base);
	return isxdigit((unsigned char)*text) && !*end && !errno;
}

bool terms_parse_raw(const char *text, uint64_t *config)
{
	return tolower((unsigned char)*text) == 'r' && parse_number(text + 1, 16, config);
}

static struct error *parse_value(const char *term, const char *text, uint64_t *value)
{
	*value = 1;
	if (text && !parse_number(text, strncasecmp(text, "0x", 2) == 0 ? 16 : 10, value))
		return error_usage("%s= takes a number, such as 12 or 0xc0; not '%s'", term, text);
	return NULL;
}

/* Cuts "term = value" in two. The value is NULL if there is none. */
static const char *split(char *item, const char **value)
{
	const char *term = text_trim(strsep(&item, "="));

	*value = item ? text_trim(item) : NULL;
	return term;
}

static struct error *set_field(struct builder *builder, const char *term, const char *text)
{
	uint64_t value;

	if (text && strcmp(text, "?") == 0) {
		vec_push(&builder->owed, xstrdup(term));
		return NULL;
	}
	vec_push(&builder->given, xstrdup(term));
	TRY(parse_value(term, text, &value));
	return pmu_set_term(builder->part->pmu, term, value, builder->part->config);
}

static struct error *set_alias(struct builder *builder, struct pmu_alias *alias)
{
	builder->event->scale = alias->scale;
	memcpy(builder->event->unit, alias->unit, sizeof(alias->unit));
	for (char *rest = alias->terms, *item; (item = strsep(&rest, ","));) {
		const char *value, *term = split(item, &value);

		/* An alias may suggest a rate, which is no part of the encoding. */
		if (*term && strcmp(term, "period") != 0)
			TRY(set_field(builder, term, value));
	}
	return NULL;
}

static struct error *set_rate(struct event *event, const char *term, const char *text)
{
	bool is_period = strcasecmp(term, "period") == 0;
	uint64_t value;

	TRY(parse_value(term, text ? text : "", &value));
	if (!value || value > INT64_MAX)
		return error_usage("%s= takes a number from 1 up; not '%s'", term, text);
	event->period = is_period ? value : 0;
	event->frequency = is_period ? 0 : value;
	return NULL;
}

static struct error *explain_unknown(const struct pmu *pmu, const char *term)
{
	string_vec names = { 0 };

	if (!pmu)
		return error_usage(
			"this event takes only the terms period, freq and name; not '%s'", term);
	pmu_list(pmu, "format", &names);
	pmu_list(pmu, "events", &names);

	AUTO_FREE char *nearest = text_nearest(term, &names);

	string_vec_deinit(&names);
	if (nearest)
		return error_usage("%s has no term or event '%s'; did you mean %s?", pmu->name,
				   term, nearest);
	return error_usage("%s has no term or event '%s'; see %s/bus/event_source/devices/%s",
			   pmu->name, term, pmu_sysfs(), pmu->name);
}

static struct error *set_named(struct builder *builder, const char *name, bool alone)
{
	struct event_part *part = builder->part;
	struct event *event = builder->event, named = { 0 };
	struct pmu_alias alias;

	/* sysfs knows some generic names too, but only the generic form says what the event is. */
	if (alone && generic_event_find(part->pmu, name, &named)) {
		*part = named.parts[0];
		event->attr.type = named.attr.type;
		event->attr.config = named.attr.config;
		return NULL;
	}
	if (pmu_find_alias(part->pmu, name, &alias) ||
	    pmu_find_alias(part->pmu, generic_event_sysfs_name(name), &alias))
		return set_alias(builder, &alias);
	if (terms_parse_raw(name, &part->config[0]))
		return NULL;
	if (builder->vendor_names && part->pmu->is_core)
		TRY(vendor_event_find(name, &named));
	/* libpfm4 also knows perf's own names, whose numbers are no codes of this PMU. */
	if (!named.part_count ||
	    (named.attr.type != PERF_TYPE_RAW && named.attr.type != part->pmu->type))
		return explain_unknown(part->pmu, name);
	memcpy(part->config, named.parts[0].config, sizeof(part->config));
	return NULL;
}

static bool is_about_sampling(const char *term)
{
	return strcasecmp(term, "period") == 0 || strcasecmp(term, "freq") == 0;
}

static struct error *apply_term(struct builder *builder, const char *term, const char *value,
				bool alone)
{
	const struct pmu *pmu = builder->part->pmu;
	struct event *event = builder->event;
	struct pmu_alias alias;

	if (is_about_sampling(term))
		return set_rate(event, term, value);
	if (strcasecmp(term, "name") == 0 && value && *value) {
		value += *value == '\'';
		snprintf(event->typed, sizeof(event->typed), "%.*s", (int)strcspn(value, "'"),
			 value);
		return NULL;
	}
	if (!pmu || builder->part->type != pmu->type)
		return explain_unknown(NULL, term);
	if (value && strcasecmp(term, "event") == 0 && pmu_find_alias(pmu, value, &alias))
		return set_alias(builder, &alias);
	if (pmu_has_term(pmu, term))
		return set_field(builder, term, value);
	return value ? explain_unknown(pmu, term) : set_named(builder, term, alone);
}

static struct error *check_owed(const struct builder *builder)
{
	vec_foreach(owed, &builder->owed) {
		bool paid = false;

		vec_foreach(given, &builder->given)
			paid |= strcasecmp(*given, *owed) == 0;
		if (!paid)
			return error_usage("this event needs a value for its term %s; add %s=N",
					   *owed, *owed);
	}
	return NULL;
}

/* A comma between quotes, as in name='a,b', does not end a term. */
static char *take_term(char **rest)
{
	char *item = *rest, *at = item;

	for (bool quoted = false; *at && (*at != ',' || quoted); at++)
		quoted ^= *at == '\'';
	*rest = *at ? at + 1 : NULL;
	*at = '\0';
	return item;
}

static struct error *apply_terms(struct builder *builder, const char *terms)
{
	AUTO_FREE char *copy = xstrdup(terms);
	VEC(struct term) items = { 0 };
	struct error *error = NULL;
	size_t encoding = 0;

	for (char *rest = copy; rest;) {
		const char *value, *term = split(take_term(&rest), &value);

		if (!*term && !value)
			continue;
		vec_push(&items, { term, value });
		encoding += !is_about_sampling(term) && strcasecmp(term, "name") != 0;
	}
	vec_foreach(item, &items)
		if (!error)
			error = apply_term(builder, item->name, item->value, encoding == 1);
	if (!error)
		error = check_owed(builder);
	string_vec_deinit(&builder->owed);
	string_vec_deinit(&builder->given);
	vec_deinit(&items);
	return error;
}

static struct error *amend_part(struct event *event, size_t index, const char *terms,
				bool vendor_names)
{
	struct builder builder = { event, &event->parts[index], vendor_names, { 0 }, { 0 } };
	const struct pmu *pmu = builder.part->pmu;

	TRY(apply_terms(&builder, terms));
	if (!index && pmu && event->attr.type == pmu->type)
		event_part_apply(builder.part, &event->attr);
	return NULL;
}

struct error *terms_add_part(struct event *event, const struct pmu *pmu, const char *terms,
			     bool vendor_names)
{
	event_add_part(event, pmu, pmu->type, 0);
	return amend_part(event, event->part_count - 1, terms, vendor_names);
}

struct error *terms_amend(struct event *event, const char *terms)
{
	for (size_t i = 0; i < event->part_count; i++)
		TRY(amend_part(event, i, terms, false));
	return NULL;
}
