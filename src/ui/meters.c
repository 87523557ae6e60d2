/* The header's counters: keeping the gauge on what is shown, and drawing its lines. */
#include "base/text.h"
#include "ui/app.h"
#include "ui/bar.h"

#define TOPDOWN_BAR_WIDTH 20

static bool is_deep(const struct app *app)
{
	vec_foreach(view, &app->views)
		if ((*view)->ops->context == IN_METRICS)
			return true;
	return false;
}

void meters_update(struct app *app, bool refreshed)
{
	const struct monitor_status *status = monitor_status(app->session->monitor);
	const struct event *event = &app_event(app)->event;
	struct query query = app_query(app, 0);
	struct gauge_aim aim = {
		.zoom = query.zoom,
		.hide_kernel = query.hide_kernel,
		.hide_user = query.hide_user,
		.deep = is_deep(app),
		.with_cpus = !event_is_clock(event) &&
			     !(event_is_cycles(event) && app->session->machine->cpu_wide),
		.with_pmu = monitor_spares_counters(app->session->monitor),
	};
	bool ended = status->finished || status->target_exited;
	uint64_t until = status->target_exited ? status->exit_time : app->gauge_ended ? 0 : NEVER;

	/* The first names come first. */
	if (!app->slices.count || app->session->recording ||
	    (app->session->style->no_counters && !aim.deep && !app->gauge.aimed))
		return;
	app_unlock(app);
	if (app->session->style->no_counters && !aim.deep) {
		gauge_deinit(&app->gauge);
		app->gauge.aimed = false;
	} else if (refreshed && !(ended && app->gauge_ended)) {
		gauge_read(&app->gauge, until);
		app->gauge_ended = ended;
	}
	if (!app->session->style->no_counters || aim.deep)
		gauge_aim(&app->gauge, &aim);
	gauge_sum(&app->gauge, app->window);
	app_lock(app);
}

static bool put_metric(const struct app *app, struct line *line, const char *before,
		       const char *name, const char *after)
{
	const struct gauge *gauge = &app->gauge;
	const struct planned_metric *planned = plan_find(&gauge->plan, name);
	char text[16];

	if (!planned)
		return false;
	line_put(line, ROLE_PLAIN, before);
	line_add(line, ROLE_STRONG, "%s%s", reading_is_scaled(&gauge->reading, planned) ? "~" : "",
		 metric_text(text, planned->metric, gauge_value(gauge, name)));
	line_put(line, ROLE_PLAIN, after);
	return true;
}

/* What they count on, if that is more than what is zoomed; else NULL. */
static const char *meters_scope(const struct app *app)
{
	unsigned followed = app->gauge.followed;
	const char *label = app->session->target;

	if (!(app_query(app, 0).zoom.fields & ~followed) && !app->zooms_by_name)
		return NULL;
	vec_foreach(zoom, &app->zooms)
		if (zoom->identity.fields && !(zoom->identity.fields & ~followed))
			label = zoom->label;
	return followed && label == app->session->target ? "the process" : label;
}

void meters_draw_counts(struct app *app, int y)
{
	const struct gauge *gauge = &app->gauge;
	struct line *line = app_line(app, y);
	double cpus = gauge_value(gauge, "cpus");
	bool wide = app->canvas.width >= 90;

	if (gauge->problem) {
		line_add(line, ROLE_DIM, " no counters: %s", gauge->problem->message);
		return;
	}
	if (gauge->aim.with_cpus && !isnan(cpus)) {
		line_put(line, ROLE_PLAIN, " CPU ");
		line_add(line, ROLE_STRONG, "%.0f%% ", 100 * cpus);
	}
	if (plan_find(&gauge->plan, "ipc")) {
		if (!isnan(gauge_value(gauge, "ghz")))
			put_metric(app, line, " ", "ghz", " GHz ");
		put_metric(app, line, " turbo ", "turbo", " ");
		put_metric(app, line, " IPC ", "ipc", " ");
		if (wide || !plan_find(&gauge->plan, "turbo"))
			put_metric(app, line, " CPI ", "cpi", " ");
		put_metric(app, line, " cache-miss ", "cache_miss_rate", " ");
		put_metric(app, line, " branch-miss ", "branch_miss_rate", " ");
	} else {
		put_metric(app, line, " faults ", "faults_per_second", "/s ");
		put_metric(app, line, " switches ", "switches_per_second", "/s ");
		put_metric(app, line, " migrations ", "migrations_per_second", "/s ");
	}
	if (meters_scope(app))
		line_add(line, ROLE_DIM, " (of %s)", meters_scope(app));
	else if (gauge->aimed && !gauge->aim.with_pmu)
		line_put(line, ROLE_DIM, " (the samples take every counter)");
	if (app_context(app) & IN_PROFILE)
		app_hotspot(app, y, 0, REQUEST_METRICS, 0);
}

bool meters_have_topdown(const struct app *app)
{
	return !app->gauge.problem && plan_find(&app->gauge.plan, "retiring");
}

void meters_draw_topdown(struct app *app, int y)
{
	static const struct {
		const char *label, *name;
		enum role role;
	} parts[] = {
		{ " retiring ", "retiring", ROLE_USER },
		{ " bad-spec ", "bad_speculation", ROLE_WARNING },
		{ " frontend ", "frontend_bound", ROLE_JIT },
		{ " backend ", "backend_bound", ROLE_KERNEL },
		{ " SMT ", "smt_contention", ROLE_DIM },
	};
	struct line *line = app_line(app, y);
	int width = app->canvas.width >= 100 ? TOPDOWN_BAR_WIDTH : TOPDOWN_BAR_WIDTH / 2;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		const struct planned_metric *planned = plan_find(&app->gauge.plan, parts[i].name);
		double value = gauge_value(&app->gauge, parts[i].name);

		if (!planned)
			continue;
		line_put(line, ROLE_PLAIN, parts[i].label);
		line_add(line, ROLE_STRONG, isnan(value) ? "%s- " : "%s%.0f%% ",
			 reading_is_scaled(&app->gauge.reading, planned) ? "~" : "", value);
		if (value > 0)
			bar_put(line, parts[i].role, 1, (int)lround(value / 100 * width));
	}
	if (app_context(app) & IN_PROFILE)
		app_hotspot(app, y, 0, REQUEST_METRICS, 0);
}
