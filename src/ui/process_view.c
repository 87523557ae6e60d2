/* The processes to pick one from: those with samples in the window, and then the others. */
#include <pwd.h>

#include "base/text.h"
#include "ui/rows.h"
#include "ui/unsampled.h"

struct process_view {
	struct view view;
	struct rows rows;
	unsampled_vec unsampled; /* as of the opening; those that the tally has are not shown */
	column_vec exported;
	struct text_filter *filter; /* or NULL */
};

struct user {
	uid_t uid;
	char name[33];
};

/* From the file alone: a directory service that is slow may be why the machine is. */
static const char *user_name(uid_t uid)
{
	static VEC(struct user) users;

	vec_foreach(user, &users)
		if (user->uid == uid)
			return user->name;

	AUTO_FCLOSE FILE *file = fopen("/etc/passwd", "re");
	struct user user = { .uid = uid };

	snprintf(user.name, sizeof(user.name), uid == UNKNOWN_UID ? "?" : "%u", uid);
	for (const struct passwd *entry; file && (entry = fgetpwent(file));) {
		if (entry->pw_uid == uid) {
			snprintf(user.name, sizeof(user.name), "%s", entry->pw_name);
			break;
		}
	}
	vec_push(&users, user);
	return vec_last(&users).name;
}

static char *describe_id(pid_t id)
{
	return id > 0 ? xasprintf("%d", id) : xstrdup("-");
}

static char *describe_pid(const struct row *row)
{
	return describe_id(row->process->pid);
}

static char *describe_parent(const struct row *row)
{
	return describe_id(row->process->shown.parent);
}

static char *describe_user(const struct row *row)
{
	return text_clean(user_name(row->process->shown.uid));
}

static char *describe_command(const struct row *row)
{
	const struct process_facts *facts = &row->process->shown;
	AUTO_FREE char *name = text_clean(facts->name);
	const char *line = facts->command_line, *state = facts->exited ? "(exited) " : "";

	if (!line)
		return xasprintf("%s[%s]", state, name);
	return strstr(line, name) ? xasprintf("%s%s", state, line)
				  : xasprintf("%s[%s] %s", state, name, line);
}

static const struct column columns[] = {
	{ .title = "PID", .field = FIELD_PROCESS, .widest = 7, .describe = describe_pid },
	{ .title = "PPID", .field = FIELD_PROCESS, .widest = 7, .describe = describe_parent },
	{ .title = "User", .field = FIELD_PROCESS, .widest = 10, .describe = describe_user },
	{ .title = "Command line", .field = FIELD_PROCESS, .describe = describe_command },
};

static struct process_view *processes_of(struct view *view)
{
	return CONTAINER_OF(view, struct process_view, view);
}

static void add_unsampled(struct rows *rows, const struct app *app)
{
	struct process_view *processes = CONTAINER_OF(rows, struct process_view, rows);
	const struct row_filter *filter = rows->tally.query.filters;
	struct hash sampled = { 0 };

	if (app->pinned)
		return;
	vec_foreach(row, &rows->tally.rows)
		hash_set(&sampled, (uint64_t)row->process->pid, row);
	vec_foreach(row, &processes->unsampled) {
		const struct row *counted = hash_get(&sampled, (uint64_t)row->process->pid);

		if (counted && rows->followed == row->key)
			rows->followed = counted->key;
		if (!counted && (!filter || filter->accepts(filter, row)))
			vec_push(&rows->shown, row);
	}
	hash_deinit(&sampled);
}

static void recount(struct view *view, struct app *app)
{
	struct process_view *processes = processes_of(view);
	struct query query = app_query(app, FIELD(PROCESS));

	query.zoom.fields &= ~TASK_FIELDS;
	query.alike.fields &= ~TASK_FIELDS;
	/* Command lines change. */
	if (processes->filter)
		text_filter_renew(processes->filter);
	query.filters = processes->filter ? &processes->filter->base : NULL;
	query.haste = processes->filter ? NULL : &app->haste;
	rows_count(&processes->rows, app, &query);
}

static void draw(struct view *view, struct app *app, struct area area)
{
	struct process_view *processes = processes_of(view);
	const struct row *row = rows_selected(&processes->rows);

	rows_draw(&processes->rows, app, area);
	if (processes->filter)
		line_add(&app->status, ROLE_ACCENT, " /%s ", processes->filter->text);
	if (row && row->process->shown.command_line)
		line_add(&app->status, ROLE_DIM, " %s", row->process->shown.command_line);
}

static enum outcome typed(struct view *view, struct app *app, const char *text)
{
	struct process_view *processes = processes_of(view);

	(void)app;
	text_filter_destroy(
		TAKE_OR(processes->filter, text_filter_create(&processes->rows.columns, text)));
	processes->rows.followed = 0;
	return OUTCOME_RECOUNT;
}

static enum outcome handle(struct view *view, struct app *app, enum request request, size_t number)
{
	struct process_view *processes = processes_of(view);
	const struct row *row = rows_selected(&processes->rows);

	switch (request) {
	case REQUEST_BACK:
	case REQUEST_PROCESSES:
		return OUTCOME_CLOSE;
	case REQUEST_FILTER:
		app_prompt(app, "Filter:", processes->filter ? processes->filter->text : "");
		return OUTCOME_DRAW;
	case REQUEST_ENTER:
	case REQUEST_ZOOM_PROCESS:
		if (row)
			list_view_zoom(app, row, FIELD_PROCESS);
		return row ? OUTCOME_CLOSE : OUTCOME_DRAW;
	default:
		return rows_handle(&processes->rows, app, request, number);
	}
}

static void watch(struct app *app, bool closely)
{
	app_unlock(app);
	monitor_watch_processes(app->session->monitor, closely);
	app_lock(app);
}

static void destroy(struct view *view, struct app *app)
{
	struct process_view *processes = processes_of(view);

	watch(app, false);
	rows_deinit(&processes->rows, app);
	text_filter_destroy(processes->filter);
	unsampled_deinit(&processes->unsampled);
	vec_deinit(&processes->exported);
	free(processes);
}

struct view *process_view_create(struct app *app)
{
	static const struct view_ops ops = { IN_PROCESSES, recount, draw, handle, typed, destroy };
	const struct column *shown[] = { &columns[0], &columns[1], &columns[2], &columns[3] };
	struct process_view *processes = NEW(struct process_view);

	processes->view = (struct view){ .ops = &ops,
					 .crumb = "processes",
					 .tally = &processes->rows.tally,
					 .figures = &processes->rows.figures,
					 .columns = &processes->exported };
	vec_push(&processes->exported, column_of(FIELD_PROCESS));
	rows_set_columns(&processes->rows, shown, ARRAY_SIZE(shown));
	processes->rows.add_more = add_unsampled;
	/* Only a sample tells whether --comms, --dsos and --symbols let a process be. */
	if (!app->session->recording && !app_query(app, 0).names)
		unsampled_init(&processes->unsampled, app);
	watch(app, true);
	return &processes->view;
}
