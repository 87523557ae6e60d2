/* The keys that change what is sampled, and what is found out about the samples. */
#include "profile/choice.h"
#include "ui/app.h"

/* Primes, so that sampling does not fall into step with a program's own timers. */
static const uint64_t frequencies[] = { 11,   47,   97,	  251,	 499,	997,
					1999, 4001, 9973, 24989, 49999, 99991 };

static void show_afresh(struct app *app)
{
	app->steady_until = 0;
	travel_leave_past(app);
}

sampling_vec sampling_list(const struct app *app, unsigned without)
{
	sampling_vec sampled = { 0 };

	for (unsigned i = 0; i < app->profile->events.count; i++) {
		const struct profile_event *event = &app->profile->events.items[i];

		if (event->active && i != without)
			vec_push(&sampled, { event->event, event->rate, event->stacks,
					     event->memory, false, event->is_waits });
	}
	return sampled;
}

bool sampling_replace(struct app *app, sampling_vec *wanted, const struct event *shown,
		      struct error *error)
{
	struct event copy = *shown;

	choice_set_stacks(wanted, app->stacks);
	app_unlock(app);
	if (!error)
		error = monitor_sample(app->session->monitor, wanted);
	app_lock(app);
	vec_deinit(wanted);
	if (error) {
		app_warn(app, "%s", error->message);
		error_destroy(error);
		return false;
	}

	unsigned index = profile_event_index(app->profile, &copy);

	if (TAKE_OR(app->event, index) != index)
		show_afresh(app);
	return true;
}

static bool switch_to(struct app *app, struct sampling sampling)
{
	sampling_vec wanted = sampling_list(app, EVENT_LIMIT);

	vec_foreach(each, &wanted)
		if (strcmp(each->event.name, app_event(app)->event.name) == 0)
			*each = sampling;
	/* The past may be shown of an event that is no longer sampled, which replaces nothing. */
	return sampling_replace(app, &wanted, &sampling.event, choice_add(&wanted, sampling));
}

static bool show_if_sampled(struct app *app, unsigned index)
{
	const struct monitor_status *status = monitor_status(app->session->monitor);

	if (index >= app->profile->events.count || !(app->profile->events.items[index].active ||
						     status->finished || app->session->recording))
		return false;
	app->event = index;
	return true;
}

static struct sampling choose_rate(const struct app *app, const struct event *event)
{
	struct rate rate = app_event(app)->rate;

	/* A period means something only for the event that it was given for. */
	if (rate.period)
		rate = (struct rate){ .frequency = DEFAULT_FREQUENCY };
	if (profile_event_index(app->profile, event) == 0 && app->session->rate.period)
		rate = app->session->rate;
	return sampling_of(event, rate);
}

bool sampling_switch(struct app *app, const struct event *event)
{
	return show_if_sampled(app, profile_event_index(app->profile, event)) ||
	       switch_to(app, choose_rate(app, event));
}

bool sampling_has(const struct app *app, const char *event_name)
{
	vec_foreach(known, &app->profile->events)
		if (known->active && strcmp(known->event.name, event_name) == 0)
			return true;
	return false;
}

bool sampling_toggle(struct app *app, const struct event *event)
{
	unsigned index = profile_event_index(app->profile, event);
	bool removes = sampling_has(app, event->name) &&
		       !app->profile->events.items[index].event.for_metric;
	sampling_vec wanted = sampling_list(app, removes ? index : EVENT_LIMIT);
	struct error *error = !removes	      ? choice_add(&wanted, choose_rate(app, event))
			      : !wanted.count ? error_create("That is the only event being sampled")
					      : NULL;

	return sampling_replace(app, &wanted,
				!error && removes && index == app->event ? &wanted.items[0].event
									 : &app_event(app)->event,
				error);
}

bool sampling_toggle_metrics(struct app *app, const char *name)
{
	sampling_vec wanted = sampling_list(app, EVENT_LIMIT), own = { 0 };
	const struct machine *machine = app->session->machine;
	size_t before = wanted.count;
	struct error *error = choice_add_metrics(&wanted, machine, name, app_event(app)->rate);

	if (error || wanted.count > before)
		return sampling_replace(app, &wanted, &app_event(app)->event, error);
	/* It has all that it needs, so what was sampled only for it goes. */
	vec_push(&own, { .event = app_event(app)->event, .rate = app_event(app)->rate });
	error = choice_add_metrics(&own, machine, name, app_event(app)->rate);
	for (size_t i = wanted.count; i-- > 0;)
		for (size_t j = 1; j < own.count && i < wanted.count; j++)
			if (wanted.items[i].event.for_metric &&
			    event_counts_alike(&wanted.items[i].event, &own.items[j].event))
				vec_remove(&wanted, i, 1);
	vec_deinit(&own);
	return sampling_replace(app, &wanted, &app_event(app)->event, error);
}

static bool set_stacks(struct app *app, bool wanted)
{
	sampling_vec sampled = sampling_list(app, EVENT_LIMIT);
	enum stack_mode given = app->session->stacks.mode;
	enum stack_mode before = TAKE_OR(app->stacks.mode, !wanted ? STACKS_NONE
							   : given ? given
								   : STACKS_DWARF);

	vec_foreach(each, &sampled)
		each->event.for_metric &= strcmp(each->event.name, app_event(app)->event.name) != 0;
	if (!sampling_replace(app, &sampled, &app_event(app)->event, NULL)) {
		app->stacks.mode = before;
		return false;
	}
	show_afresh(app);
	return true;
}

bool sampling_need_stacks(struct app *app)
{
	if (app->session->recording && !app_event(app)->stacks.mode)
		app_warn(app, "This was recorded without stacks; record with -g");
	if (app->pinned && !app->session->recording && !app_event(app)->stacks.mode) {
		app_warn(app, "Stacks are not being collected; g starts them, and returns to now");
		return false;
	}
	return app_event(app)->stacks.mode || (!app->session->recording && set_stacks(app, true));
}

bool sampling_need_memory(struct app *app)
{
	for (unsigned i = 0; i < app->profile->events.count; i++) {
		unsigned index = (unsigned)((app->event + i) % app->profile->events.count);

		if (app->profile->events.items[index].memory.addresses &&
		    show_if_sampled(app, index))
			return true;
	}
	if (app->session->recording) {
		app_warn(app, "This was recorded without memory accesses; record with --mem");
		return false;
	}

	sampling_vec added = { 0 }, wanted = { 0 };
	AUTO_ERROR struct error *fallback = choice_add_memory(
		&added, app->session->machine, (struct rate){ .frequency = DEFAULT_FREQUENCY });
	struct event shown = added.items[added.items[0].event.for_metric].event;
	struct error *error = NULL;

	/* What is being sampled goes on, so that Tab leads back to it. */
	wanted = sampling_list(app, profile_event_index(app->profile, &shown));
	vec_foreach(sampling, &added)
		error = error ? error : choice_add(&wanted, *sampling);
	vec_deinit(&added);
	if (!sampling_replace(app, &wanted, &shown, error))
		return false;
	if (fallback)
		line_add(app_message(app), ROLE_PLAIN, " %s", fallback->message);
	return true;
}

static void toggle_inlined(struct app *app)
{
	app->inlined = !app->inlined;
	app_unlock(app);
	monitor_want_inlines(app->session->monitor);
	app_lock(app);
	line_put(app_message(app), ROLE_PLAIN,
		 app->inlined ? " Inlined calls are shown, where the debug information has them"
			      : " Inlined calls are hidden");
}

static void next_event(struct app *app)
{
	size_t count = app->profile->events.count, common = 0, start = 0;

	for (size_t i = 1; i < count; i++)
		if (!app->profile->events.items[(app->event + i) % count].is_empty &&
		    show_if_sampled(app, (unsigned)((app->event + i) % count)))
			return;
	if (app->session->recording) {
		app_warn(app, "This recording has only one event");
		return;
	}
	for (; event_common_names[common]; common++)
		if (strcmp(event_common_names[common], app_event(app)->event.name) == 0)
			start = common + 1;
	for (size_t i = 0; i < common; i++) {
		struct event event;
		AUTO_ERROR struct error *error =
			event_parse(event_common_names[(start + i) % common], &event);

		if (!error)
			error = sampler_probe(app->session->machine, &event);
		if (!error) {
			sampling_switch(app, &event);
			return;
		}
	}
}

static void change_rate(struct app *app, bool faster)
{
	const struct profile_event *event = app_event(app);
	struct rate rate = event->rate;

	if (rate.period && (faster || rate.period <= INT64_MAX / 2))
		rate.period = faster ? MAX(rate.period / 2, 1) : rate.period * 2;
	/* The next step is a real one, also from 1000 or 4000. */
	for (size_t i = 0; rate.frequency && i < ARRAY_SIZE(frequencies); i++) {
		uint64_t step = frequencies[faster ? ARRAY_SIZE(frequencies) - 1 - i : i];

		if (faster ? step * 10 > event->rate.frequency * 11
			   : step * 11 < event->rate.frequency * 10)
			rate.frequency = step;
	}
	if ((faster && event->rate_lowered) ||
	    (rate.frequency == event->rate.frequency && rate.period == event->rate.period))
		app_warn(app, "That is as %s as it goes", faster ? "fast" : "slow");
	else
		switch_to(app, (struct sampling){ .event = event->event,
						  .rate = rate,
						  .memory = event->memory,
						  .is_waits = event->is_waits });
}

static void zero(struct app *app)
{
	const struct monitor_status *status = monitor_status(app->session->monitor);

	if (status->finished || status->target_exited) {
		app_warn(app, "Nothing is being sampled any more, so these counts are kept");
		return;
	}
	app_unlock(app);
	monitor_zero(app->session->monitor);
	gauge_zero(&app->gauge);
	app_lock(app);
	show_afresh(app);
}

void sampling_download(struct app *app, const struct object *object)
{
	uint64_t serial = object->in_kernel ? 0 : object->serial;
	AUTO_ERROR struct error *no_server = download_check();

	app_unlock(app);

	AUTO_ERROR struct error *error = monitor_download(app->session->monitor, serial);

	app_lock(app);
	if (error || no_server)
		app_warn(app, "%s", (error ? error : no_server)->message);
}

enum outcome sampling_handle(struct app *app, enum request request)
{
	switch (request) {
	case REQUEST_NEXT_EVENT:
		next_event(app);
		break;
	case REQUEST_FASTER:
	case REQUEST_SLOWER:
		change_rate(app, request == REQUEST_FASTER);
		break;
	case REQUEST_STACKS:
		set_stacks(app, !app_event(app)->stacks.mode);
		break;
	case REQUEST_INLINED:
		toggle_inlined(app);
		break;
	case REQUEST_ZERO:
		zero(app);
		break;
	default:
		return OUTCOME_IGNORED;
	}
	return OUTCOME_RECOUNT;
}
