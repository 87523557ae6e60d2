/* Going between the time that threads run and the time that they wait. */
#include "ui/app.h"

#include "profile/choice.h"

/* A target has stalled if for so long it has done under a tenth of what it did shortly before. */
#define STALL_TIME (2 * SECOND)
#define STALL_MEMORY (60 * SECOND)
#define STALL_RATIO 10
#define LEAST_BUSY 0.05 /* CPUs, or cycles a nanosecond */

static void start(struct app *app)
{
	struct rate rate = app->session->rate.period
				   ? (struct rate){ .frequency = DEFAULT_FREQUENCY }
				   : app->session->rate;
	struct sampling waits = choice_of_waits(rate);
	unsigned index = profile_event_index(app->profile, &waits.event);
	const struct monitor_status *status = monitor_status(app->session->monitor);

	if (index < app->profile->events.count &&
	    (app->profile->events.items[index].active || app->pinned || status->target_exited)) {
		app->event = index;
		return;
	}

	sampling_vec wanted = sampling_list(app, EVENT_LIMIT);

	sampling_replace(app, &wanted, &waits.event, choice_add(&wanted, waits));
}

static void stop(struct app *app)
{
	sampling_vec wanted = sampling_list(app, app->event);
	AUTO_ERROR struct error *fallback =
		wanted.count ? NULL
			     : choice_add_default(&wanted, app->session->machine,
						  (struct rate){ .frequency = DEFAULT_FREQUENCY });
	unsigned index = profile_event_index(app->profile, &wanted.items[0].event);

	if (index < app->profile->events.count &&
	    (app->pinned || monitor_status(app->session->monitor)->target_exited)) {
		app->event = index;
		vec_deinit(&wanted);
		return;
	}
	sampling_replace(app, &wanted, &wanted.items[0].event, NULL);
}

enum outcome waiting_handle(struct app *app, enum request request)
{
	if (request == REQUEST_WAITS && app_event(app)->is_waits)
		stop(app);
	else if (request == REQUEST_WAITS)
		start(app);
	else if (request == REQUEST_IDLE && !app_event(app)->is_waits)
		app_warn(app, "That is for waits; press o");
	else if (request == REQUEST_IDLE)
		line_put(app_message(app), ROLE_PLAIN,
			 (app->waits.with_idle = !app->waits.with_idle)
				 ? " Idle threads count like the others"
				 : " Idle threads are set apart");
	else
		return OUTCOME_IGNORED;
	return OUTCOME_RECOUNT;
}

void waiting_update(struct app *app)
{
	if (TAKE_OR(app->waits.shown, app_event(app)->is_waits) != app->waits.shown)
		app->window = TAKE_OR(app->waits.other_window, app->window);
	if (!app->waits.shown)
		return;

	struct identity zoom = app_query(app, 0).zoom;
	uint64_t focus = zoom.fields & FIELD(PROCESS) ? zoom.values[FIELD_PROCESS] : 0;

	if (focus == app->waits.focus && app->waits.events_version == app->profile->events_version)
		return;
	app->waits.focus = focus;
	app->waits.events_version = app->profile->events_version;
	app_unlock(app);
	monitor_focus(app->session->monitor, focus);
	app_lock(app);
}

/* What has exited is not stalled. */
static bool still_lives(const struct app *app, const struct slice *busiest)
{
	struct query query = app->timeline.query;
	uint64_t all = query_sum_slice(&query, busiest);

	query.only_living = true;
	return query_sum_slice(&query, busiest) > all / 2;
}

char *waiting_hint(const struct app *app)
{
	const struct timeline *timeline = &app->timeline;
	const struct event *event = &app_event(app)->event;
	const struct slice *busiest = NULL;
	double busy = 0, lately = -1;

	if (app->session->recording || app->pinned ||
	    !(event_is_clock(event) || event_is_cycles(event)) ||
	    !(app->session->has_target || timeline->query.zoom.fields & ~CODE_FIELDS))
		return NULL;
	for (size_t i = timeline->points.count; i-- > 0;) {
		const struct timeline_point *point = &timeline->points.items[i];
		uint64_t age = vec_last(&timeline->points).end - point->end;

		if (age > STALL_MEMORY)
			break;
		if (age < STALL_TIME) {
			lately = MAX(lately, point->load);
		} else if (point->load > busy &&
			   point->end - point->start >= MIN(app->session->delay, SECOND) / 2) {
			busy = point->load;
			busiest = timeline->slices.items[i];
		}
	}
	return busy >= LEAST_BUSY && lately >= 0 && lately * STALL_RATIO < busy &&
			       still_lives(app, busiest)
		       ? xstrdup("it was busy and has stalled; press o to see what it waits for")
		       : NULL;
}
