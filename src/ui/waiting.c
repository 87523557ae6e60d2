/* Going between the time that threads run and the time that they wait. */
#include "ui/app.h"

#include "profile/choice.h"

/* A target has stalled if for so long it has done under a tenth of what it did shortly before. */
#define STALL_TIME (2 * SECOND)
#define STALL_MEMORY (60 * SECOND)
#define STALL_RATIO 10
#define LEAST_BUSY 0.05 /* CPUs, or cycles a nanosecond */

static unsigned find_event(const struct app *app, bool of_waits)
{
	unsigned found = EVENT_LIMIT;

	for (unsigned i = (unsigned)app->profile->events.count; i-- > 0;) {
		const struct profile_event *event = &app->profile->events.items[i];

		if (event->is_waits == of_waits && !event->event.for_metric &&
		    (found == EVENT_LIMIT ||
		     event->active >= app->profile->events.items[found].active))
			found = i;
	}
	return found;
}

static void collect(struct app *app, bool waits)
{
	struct rate rate = app->session->rate.period
				   ? (struct rate){ .frequency = DEFAULT_FREQUENCY }
				   : app->session->rate;
	unsigned index = find_event(app, true);
	bool is_on = index != EVENT_LIMIT && app->profile->events.items[index].active;

	bool is_shown = app_event(app)->active && app_event(app)->is_waits == waits;

	if (waits == is_on) {
		app->event = is_shown ? app->event : find_event(app, waits);
		return;
	}

	sampling_vec wanted = sampling_list(app, index);
	struct error *error = waits ? choice_add(&wanted, choice_of_waits(rate)) : NULL;

	if (!wanted.count)
		error_destroy(choice_add_default(&wanted, app->session->machine, rate));
	sampling_replace(app, &wanted,
			 is_shown ? &app_event(app)->event
			 : waits  ? &vec_last(&wanted).event
				  : &wanted.items[0].event,
			 error);
}

/* The past can be looked at without a change to what is sampled. */
static void toggle(struct app *app)
{
	bool wanted = !app_event(app)->is_waits;

	if (find_event(app, wanted) != EVENT_LIMIT &&
	    (app->pinned || monitor_status(app->session->monitor)->target_exited)) {
		app->event = find_event(app, wanted);
		app->waits.deferred = true;
	} else {
		collect(app, wanted);
	}
}

bool waiting_refuses(struct app *app, enum request request)
{
	bool refuses = app_event(app)->is_waits &&
		       (request == REQUEST_ZOOM_OBJECT || request == REQUEST_ZOOM_KERNEL ||
			request == REQUEST_HIDE_KERNEL || request == REQUEST_HIDE_USER ||
			request == REQUEST_STACKS);

	if (refuses)
		app_warn(app,
			 "Every wait has a stack, from its program into the kernel; c shows it");
	return refuses;
}

enum outcome waiting_handle(struct app *app, enum request request)
{
	if (request == REQUEST_WAITS)
		toggle(app);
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
	if (!app->pinned && !monitor_status(app->session->monitor)->target_exited &&
	    TAKE_OR(app->waits.deferred, false))
		collect(app, app_event(app)->is_waits);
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
