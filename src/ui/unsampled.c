#include "ui/unsampled.h"

/* Leaves out kernel threads and zombies, which have no command line. */
static void add_process(unsampled_vec *rows, const struct proc_ids *ids)
{
	struct proc_stat stat;
	char *command_line =
		proc_read_stat(ids->pid, &stat) ? proc_read_command_line(ids->pid) : NULL;

	if (!command_line)
		return;

	struct process *process = NEW(struct process);

	process->pid = ids->pid;
	process->shown = (struct process_facts){ .command_line = command_line,
						 .parent = stat.parent,
						 .uid = ids->uid };
	memcpy(process->shown.name, stat.name, COMM_SIZE);
	vec_push(rows, { .key = (uint64_t)ids->pid,
			 .process = process,
			 .identity.fields = FIELD(PROCESS) });
}

void unsampled_init(unsampled_vec *rows, struct app *app)
{
	struct counter_scope scope;
	struct proc_ids ids;
	struct hash seen = { 0 };

	app_unlock(app);

	/* The threads that counters would be opened on are the target's. */
	AUTO_ERROR struct error *error =
		monitor_scope(app->session->monitor, &(struct identity){ 0 }, &scope);

	if (!error && !scope.threads.count && !scope.cgroups.count)
		proc_list_processes(&scope.threads);
	vec_foreach(tid, &scope.threads)
		if (proc_read_ids(*tid, &ids) && hash_add(&seen, (uint64_t)ids.pid))
			add_process(rows, &ids);
	hash_deinit(&seen);
	counter_scope_deinit(&scope);
	app_lock(app);
}

void unsampled_deinit(unsampled_vec *rows)
{
	vec_foreach(row, rows) {
		free(row->process->shown.command_line);
		free(row->process);
	}
	vec_deinit(rows);
}

static void settle(struct zoom *zoom, const slice_vec *slices)
{
	for (size_t i = slices->count; i-- > 0 && slices->items[i]->end > zoom->searched;) {
		vec_foreach(entry, &slices->items[i]->entries) {
			const struct process *process = entry->task->process;

			/* One that had exited before the first search only had the same pid. */
			if (process->pid == zoom->awaited &&
			    (zoom->searched || !process->shown.exited)) {
				zoom->identity.values[FIELD_PROCESS] = process->serial;
				zoom->awaited = 0;
				return;
			}
		}
	}
	zoom->searched = vec_last(slices)->end;
}

void unsampled_settle_zooms(struct app *app)
{
	vec_foreach(zoom, &app->zooms)
		if (zoom->awaited && app->slices.count)
			settle(zoom, &app->slices);
}
