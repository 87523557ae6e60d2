/* The keys that change what is sampled, or which samples are summed. */
#include "ui/app.h"

/* Primes, so that sampling does not fall into step with a program's own timers. */
static const uint64_t frequencies[] = { 11,   47,   97,	  251,	 499,	997,
					1999, 4001, 9973, 24989, 49999, 99991 };
static const uint64_t windows[] = { SECOND, 10 * SECOND, 60 * SECOND };

static void show_afresh(struct app *app)
{
	app->frozen = false;
	app->steady_until = 0;
	app_take_slices(app);
}

static bool switch_to(struct app *app, const struct event *event, struct rate rate)
{
	struct event copy = *event;
	unsigned before = app->event;

	app_unlock(app);

	AUTO_ERROR struct error *error =
		monitor_switch(app->session->monitor, &app->event, &copy, rate);

	app_lock(app);
	if (error) {
		app_warn(app, "%s", error->message);
		return false;
	}
	if (app->event != before)
		show_afresh(app);
	return true;
}

static bool show_if_sampled(struct app *app, unsigned index)
{
	const struct monitor_status *status = monitor_status(app->session->monitor);

	if (index >= app->profile->events.count ||
	    !(app->profile->events.items[index].active || status->finished))
		return false;
	app->event = index;
	return true;
}

bool sampling_switch(struct app *app, const struct event *event)
{
	struct rate rate = app_event(app)->rate;

	/* A period means something only for the event that it was given for. */
	if (rate.period)
		rate = (struct rate){ .frequency = DEFAULT_FREQUENCY };
	if (strcmp(event->name, app->profile->events.items[0].event.name) == 0 &&
	    app->session->rate.period)
		rate = app->session->rate;
	return show_if_sampled(app, profile_event_index(app->profile, event)) ||
	       switch_to(app, event, rate);
}

static void next_event(struct app *app)
{
	size_t count = app->profile->events.count, common = 0, start = 0;

	for (size_t i = 1; i < count; i++)
		if (show_if_sampled(app, (unsigned)((app->event + i) % count)))
			return;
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
		switch_to(app, &event->event, rate);
}

static void next_window(struct app *app)
{
	uint64_t given = app->session->style->window, next = 0;

	for (size_t i = ARRAY_SIZE(windows); i-- > 0 && windows[i] > app->window;)
		next = windows[i];
	app->window = given > app->window && (given < next || !next) ? given : next;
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
	case REQUEST_WINDOW:
		next_window(app);
		break;
	case REQUEST_ZERO:
		zero(app);
		break;
	case REQUEST_FREEZE:
		app->frozen = !app->frozen;
		app->steady_until = 0;
		break;
	case REQUEST_HIDE_KERNEL:
		zoom_hide(app, ZOOM_NO_KERNEL, "kernel hidden", true);
		break;
	case REQUEST_HIDE_USER:
	case REQUEST_ZOOM_KERNEL:
		if (app->session->machine->kernel)
			zoom_hide(app, ZOOM_NO_USER, "kernel", request == REQUEST_HIDE_USER);
		else
			app_warn(app, "The kernel is not sampled; run symtop with sudo");
		break;
	default:
		return OUTCOME_IGNORED;
	}
	return OUTCOME_RECOUNT;
}
