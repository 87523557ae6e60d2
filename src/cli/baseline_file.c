/* --baseline: a second profile, from a recording. */
#include "cli/run.h"

#include "base/text.h"

/* Its events began with a command's exec, and so ended with the command. */
static bool is_whole_job(const struct recording *recording)
{
	vec_foreach(event, &recording->events)
		if (event->attr.enable_on_exec)
			return true;
	return false;
}

static bool compares_totals(const struct baseline_file *file, const struct run *run)
{
	const struct options *options = run->options;

	if (options->compare)
		return options->compare == COMPARE_TOTALS;
	if (options->launch)
		return !run->only_times && !options->duration &&
		       options->style.format != FORMAT_SCREEN &&
		       is_whole_job(&file->file.recording);
	return options->files.input && !options->files.from.kind && !options->files.until.kind &&
	       is_whole_job(&file->file.recording) && is_whole_job(&run->input.recording);
}

struct error *baseline_file_init(struct baseline_file *file, const struct run *run, unsigned needs)
{
	struct options whole = *run->options;
	struct monitor_config config = { .profile = run_profile_config(run, needs, true),
					 .replay = &file->file.setting,
					 .live.target = &run->options->target };

	whole.files.from = whole.files.until = (struct moment){ 0 };
	TRY(opened_file_init(&file->file, whole.baseline, &whole));
	file->file.setting.events = &run->options->files.events;
	TRY(monitor_create(&config, &file->monitor));
	monitor_halt(file->monitor);
	opened_file_end_progress();
	file->baseline = (struct baseline){ .profile = monitor_profile(file->monitor),
					    .as_totals = compares_totals(file, run),
					    .label = text_clean(file->file.recording.name) };
	history_snapshot(&file->baseline.profile->history, &file->baseline.slices);
	return NULL;
}

void baseline_file_deinit(struct baseline_file *file)
{
	baseline_deinit(&file->baseline);
	monitor_destroy(file->monitor);
	opened_file_deinit(&file->file);
}

struct error *baseline_file_check(const struct baseline_file *file, const struct run *run)
{
	const struct profile *own = run->session.profile, *old = file->baseline.profile;
	const struct style *style = run->session.style;
	bool needs_stacks =
		style->format == FORMAT_SVG || columns_fields(&style->columns) & FIELD(OWN);

	vec_foreach(event, &own->events) {
		unsigned index = baseline_find_event(&file->baseline, &event->event);

		if (index == EVENT_LIMIT)
			continue;
		if (needs_stacks && !old->events.items[index].stacks.mode)
			return error_create("%s has no call stacks; record with -g",
					    file->baseline.label);
		return NULL;
	}
	return error_create("%s has %s, not %s; only one event can be compared with itself",
			    file->baseline.label, old->events.items[0].event.name,
			    own->events.items[run->session.first_event].event.name);
}
