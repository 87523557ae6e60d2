/* The event picker. Whether an event works is found by opening it, when its row is first shown. */
#include <ctype.h>

#include "base/text.h"
#include "event/catalog.h"
#include "source/probe.h"
#include "ui/app.h"

#define NAME_WIDTH 26

struct choice {
	const char *name, *help;
	size_t entry; /* in the catalog; one past its end for the text as typed */
	int rank;
	bool is_set;
};

struct picker_view {
	struct view view;
	event_catalog catalog;
	struct verdict {
		bool known;
		char *reason; /* why it cannot work, or NULL */
	} * verdicts;
	char *typed;
	char *complaint; /* why that is no event's name */
	VEC(struct choice) choices;
	struct scroller scroller;
};

static struct picker_view *picker_of(struct view *view)
{
	return CONTAINER_OF(view, struct picker_view, view);
}

static const char *reason_against(struct picker_view *picker, const struct app *app,
				  const struct choice *choice)
{
	struct verdict *verdict = &picker->verdicts[choice->entry];

	if (verdict->known || app->session->recording)
		return verdict->reason;

	AUTO_ERROR struct error *error =
		probe_name(app->session->machine, choice->name, choice->is_set, USE_SAMPLE);

	REPLACE(verdict->reason, error ? text_clean(error->message) : NULL);
	verdict->known = true;
	return verdict->reason;
}

static int compare_choices(const void *left, const void *right)
{
	const struct choice *a = left, *b = right;

	return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->entry, b->entry);
}

/* 0 for the very name, and more the less alike; negative if it does not match. */
static int rank_of(const struct event_description *entry, const char *text)
{
	if (strcasecmp(entry->name, text) == 0 ||
	    (entry->alias && strcasecmp(entry->alias, text) == 0))
		return 0;
	if (strcasestr(entry->name, text))
		return 3;
	return strcasestr(entry->help, text) ? 6 : -1;
}

static enum outcome typed(struct view *view, struct app *app, const char *text)
{
	struct picker_view *picker = picker_of(view);
	AUTO_FREE char *clean = text_clean(text);
	bool exact = false;
	struct event event;

	REPLACE(picker->typed, xstrdup(text_trim(clean)));
	picker->choices.count = 0;
	for (size_t i = 0; i < picker->catalog.count; i++) {
		const struct event_description *entry = &picker->catalog.items[i];
		struct choice choice = { entry->name, entry->help, i, rank_of(entry, picker->typed),
					 entry->kind == KIND_METRIC_SET };

		if (choice.rank < 0)
			continue;
		exact |= !choice.rank;
		/* The few generic events come first, and of them those that work. */
		if (choice.rank)
			choice.rank += entry->kind <= KIND_METRIC_SET
					       ? !!reason_against(picker, app, &choice)
					       : 2;
		vec_push(&picker->choices, choice);
	}

	/* A name with modifiers, say. */
	AUTO_ERROR struct error *unknown =
		exact || !*picker->typed || app->session->recording ||
				(picker->choices.count && !strpbrk(picker->typed, ":/") &&
				 tolower(*picker->typed) != 'r')
			? error_create("No event matches.")
			: event_parse(picker->typed, &event);

	picker->verdicts[picker->catalog.count].known = false;
	REPLACE(picker->complaint, unknown ? text_clean(unknown->message) : NULL);
	if (!unknown)
		vec_push(&picker->choices,
			 { picker->typed, "as typed", picker->catalog.count, 0, false });
	vec_sort(&picker->choices, compare_choices);
	picker->scroller.count = picker->choices.count;
	picker->scroller.selected = 0;
	return OUTCOME_DRAW;
}

static void draw(struct view *view, struct app *app, struct area area)
{
	struct picker_view *picker = picker_of(view);
	struct line *titles = app_heading(app, area.top++);
	size_t visible = scroller_fit(&picker->scroller, area.height - 1);

	line_add(titles, ROLE_HEADING, "   %-*s %s", NAME_WIDTH, "Event", "What it counts");
	for (size_t i = 0; i < visible; i++) {
		size_t index = picker->scroller.top + i;
		const struct choice *choice = &picker->choices.items[index];
		const char *reason = reason_against(picker, app, choice);
		struct line *line = app_list_row(app, area.top + (int)i, &picker->scroller, index);

		line_add(line, reason ? ROLE_DIM : ROLE_ACCENT, " %s %-*s ",
			 strcmp(choice->name, app_event(app)->event.name) == 0 ? "*"
			 : sampling_has(app, choice->name)		       ? "+"
									       : " ",
			 NAME_WIDTH, choice->name);
		line_add(line, reason ? ROLE_DIM : ROLE_PLAIN,
			 reason		  ? "unavailable: %s"
			 : choice->is_set ? "metrics: %s"
					  : "%s",
			 reason ? reason : choice->help);
	}
	if (!picker->choices.count)
		line_add(app_line(app, area.top), ROLE_DIM, "   %s", picker->complaint);
}

static enum outcome choose(struct picker_view *picker, struct app *app, bool as_column)
{
	const struct choice *choice = &picker->choices.items[picker->scroller.selected];
	struct event event;

	if (app->session->recording) {
		app->event = (unsigned)choice->entry;
		return OUTCOME_CLOSE;
	}

	AUTO_ERROR struct error *error = choice->is_set ? NULL : event_parse(choice->name, &event);

	if (error)
		app_warn(app, "%s", error->message);
	else if (choice->is_set)
		sampling_toggle_metrics(app, choice->name);
	else
		(as_column ? sampling_toggle : sampling_switch)(app, &event);
	return OUTCOME_CLOSE;
}

static enum outcome handle(struct view *view, struct app *app, enum request request, size_t number)
{
	struct picker_view *picker = picker_of(view);

	if (request == REQUEST_BACK)
		return OUTCOME_CLOSE;
	if (request == REQUEST_ENTER || request == REQUEST_ADD_EVENT)
		return picker->choices.count ? choose(picker, app, request == REQUEST_ADD_EVENT)
					     : OUTCOME_DRAW;
	return scroller_handle(&picker->scroller, request, number) ? OUTCOME_DRAW : OUTCOME_IGNORED;
}

static void destroy(struct view *view, struct app *app)
{
	struct picker_view *picker = picker_of(view);

	(void)app;
	for (size_t i = 0; i <= picker->catalog.count; i++)
		free(picker->verdicts[i].reason);
	free(picker->verdicts);
	free(picker->typed);
	free(picker->complaint);
	vec_deinit(&picker->choices);
	event_catalog_deinit(&picker->catalog);
	free(picker);
}

struct view *picker_view_create(struct app *app)
{
	static const struct view_ops ops = { IN_PICKER, NULL, draw, handle, typed, destroy };
	struct picker_view *picker = NEW(struct picker_view);

	picker->view = (struct view){ .ops = &ops, .crumb = "events" };
	if (!app->session->recording)
		event_catalog_init(&picker->catalog);
	for (size_t i = 0; app->session->recording && i < app->profile->events.count; i++) {
		const struct profile_event *event = &app->profile->events.items[i];

		vec_push(&picker->catalog,
			 { xstrdup(event->event.name),
			   xstrdup(event->is_empty ? "recorded, without samples" : "recorded"),
			   NULL, KIND_PMU });
	}
	picker->verdicts = xcalloc(picker->catalog.count + 1, sizeof(*picker->verdicts));
	app_prompt(app, "Event:", "");
	typed(&picker->view, app, "");
	return &picker->view;
}
