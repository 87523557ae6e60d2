#include "task/target.h"

#include <sys/stat.h>
#include <unistd.h>

struct scanned {
	pid_t pid, parent;
	enum {
		UNDECIDED,
		OUTSIDE,
		INSIDE
	} state;
	bool leaderless;
};

typedef VEC(struct scanned) scan_list;

void target_deinit(struct target *target)
{
	vec_deinit(&target->pids);
	vec_deinit(&target->tids);
	string_vec_deinit(&target->names);
	string_vec_deinit(&target->cgroups);
}

bool target_is_service(const struct target *target)
{
	return target->pids.count || target->tids.count || target->names.count;
}

bool target_may_return(const struct target *target)
{
	return target->names.count && !target->no_inherit;
}

/* The kernel keeps only the start of a long name. */
static bool is_called(const char *wanted, const char *comm)
{
	return strncasecmp(wanted, comm, COMM_SIZE - 1) == 0;
}

/* A program may have renamed itself, so its file's name counts too. */
static bool process_is_called(pid_t pid, const struct proc_stat *stat, const char *wanted)
{
	if (pid == getpid() || stat->process_ending)
		return false;
	if (is_called(wanted, stat->name))
		return true;

	AUTO_FREE char *program = stat->kernel_thread ? NULL : proc_read_program(pid);

	return program && strcasecmp(program, wanted) == 0;
}

static struct error *check_name(const char *name)
{
	int_vec pids = { 0 };
	struct proc_stat stat;
	bool found = false;

	proc_list_processes(&pids);
	for (size_t i = pids.count; i-- > 0 && !found;)
		found = proc_read_stat(pids.items[i], &stat) &&
			process_is_called(pids.items[i], &stat, name);
	vec_deinit(&pids);
	return found ? NULL : error_create("no process is named '%s'; ps -e lists the names", name);
}

static struct error *check(struct target *target, const struct cgroups *cgroups)
{
	struct proc_stat stat;
	struct proc_ids ids;

	vec_foreach(pid, &target->pids) {
		if (!proc_read_ids(*pid, &ids) || !proc_is_running(ids.pid))
			return error_create("no process %d is running; ps -e lists the ids", *pid);
		*pid = ids.pid;
	}
	vec_foreach(tid, &target->tids)
		if (!proc_read_stat(*tid, &stat) || stat.ending)
			return error_create("no thread %d is running; ps -eL lists the ids", *tid);
	vec_foreach(name, &target->names)
		TRY(check_name(*name));

	string_vec typed = target->cgroups;
	struct error *error = NULL;

	target->cgroups = (string_vec){ 0 };
	vec_foreach(name, &typed)
		if (!error)
			error = cgroups_resolve(cgroups, *name, &target->cgroups);
	string_vec_deinit(&typed);
	return error;
}

struct error *target_check(struct target *target, const struct cgroups *cgroups)
{
	AUTO_ERROR struct error *error = check(target, cgroups);

	return error && file_ran_short() ? error_create(FILE_SHORTAGE) : TAKE(error);
}

static bool covers_cgroup(const struct target *target, const struct cgroup *cgroup)
{
	vec_foreach(path, &target->cgroups)
		if (cgroup && cgroup_is_within(cgroup, *path))
			return true;
	return !target->cgroups.count;
}

bool target_covers(const struct target *target, const struct task *task)
{
	/* The shell that a member was until its exec is not the service. */
	if (task->tid == task->process->pid && task->since < task->process->joined)
		return false;
	if (target->launched && task->tid == target->launched && !task->since)
		return false;
	return (!target_is_service(target) || task->process->member ||
		int_vec_has(&target->tids, task->tid)) &&
	       (!target->has_uid || task->process->facts.uid == target->uid) &&
	       covers_cgroup(target, task->cgroup);
}

static bool is_named(const struct target *target, pid_t pid, const struct proc_stat *stat)
{
	vec_foreach(name, &target->names)
		if (process_is_called(pid, stat, *name))
			return true;
	return false;
}

static void read_processes(const struct target *target, const struct tasks *tasks, bool first,
			   const int_vec *pids, scan_list *list)
{
	struct proc_stat stat;

	vec_foreach(pid, pids) {
		const struct process *known = tasks_find_process(tasks, *pid, NEVER);

		if (!proc_read_stat(*pid, &stat) || stat.process_ending)
			continue;

		bool inside = (known && known->member && !known->facts.exited) ||
			      (first && int_vec_has(&target->pids, *pid)) ||
			      ((first || !target->no_inherit) && is_named(target, *pid, &stat));
		/* Given the shell that started it, symtop is not what the user wants to see. */
		bool outside = target->no_inherit || *pid == getpid();

		vec_push(list, { *pid, stat.parent,
				 inside	   ? INSIDE
				 : outside ? OUTSIDE
					   : UNDECIDED,
				 stat.ending });
	}
}

static void find_members(const struct target *target, struct tasks *tasks, bool first,
			 const int_vec *pids)
{
	scan_list list = { 0 };
	struct hash by_pid = { 0 };
	VEC(struct scanned *) line = { 0 };

	read_processes(target, tasks, first, pids, &list);
	vec_foreach(entry, &list)
		hash_set(&by_pid, (uint64_t)entry->pid, entry);
	vec_foreach(entry, &list) {
		struct scanned *ancestor = entry;

		/* Marking on the way up also ends a loop, which reused pids can make. */
		for (; ancestor && ancestor->state == UNDECIDED;
		     ancestor = hash_get(&by_pid, (uint64_t)ancestor->parent)) {
			ancestor->state = OUTSIDE;
			vec_push(&line, ancestor);
		}
		for (; line.count; line.count--)
			vec_last(&line)->state = ancestor ? ancestor->state : OUTSIDE;
		if (entry->state != INSIDE)
			continue;

		struct process *process = tasks_get_process(tasks, entry->pid, NEVER);

		tasks_make_member(tasks, process);
		if (entry->leaderless)
			tasks_poll_exit(tasks, process);
	}
	vec_deinit(&line);
	hash_deinit(&by_pid);
	vec_deinit(&list);
}

/* A process's directory belongs to its user unless it has made itself untraceable. */
static bool is_attachable(const struct target *target, struct tasks *tasks, pid_t pid)
{
	const struct process *process = tasks_find_process(tasks, pid, NEVER);
	struct stat status;
	char path[32];

	if (target_is_service(target))
		return process && process->member;
	snprintf(path, sizeof(path), "/proc/%d", pid);
	return pid != getpid() && stat(path, &status) == 0 &&
	       (target->has_uid ? status.st_uid == target->uid
				: !geteuid() || status.st_uid == geteuid()) &&
	       (!target->cgroups.count ||
		covers_cgroup(target, cgroups_find(&tasks->cgroups, 0, pid)));
}

void target_scan(const struct target *target, struct tasks *tasks, bool first, int_vec *attachable)
{
	bool has_members = target->pids.count || target->names.count;
	int_vec pids = { 0 };

	if (has_members || attachable)
		proc_list_processes(&pids);
	if (has_members)
		find_members(target, tasks, first, &pids);
	if (attachable) {
		vec_append(attachable, target->tids.items, target->tids.count);
		vec_foreach(pid, &pids)
			if (is_attachable(target, tasks, *pid))
				proc_list_threads(*pid, attachable);
	}
	vec_deinit(&pids);
}

void target_note_fork(const struct target *target, struct tasks *tasks, const struct task *parent,
		      const struct task *child)
{
	if (parent->process->member && !target->no_inherit)
		tasks_make_member(tasks, child->process);
}

void target_note_name(const struct target *target, struct tasks *tasks, const struct task *task)
{
	if (target->no_inherit || task->tid != task->process->pid)
		return;
	vec_foreach(name, &target->names) {
		if (task->process->member || !is_called(*name, task->name))
			continue;
		task->process->joined = task->since;
		tasks->joins++;
		tasks_make_member(tasks, task->process);
	}
}

bool target_has_exited(const struct target *target, const struct tasks *tasks)
{
	struct proc_stat stat;

	if (!target_is_service(target) || tasks->members)
		return false;
	vec_foreach(tid, &target->tids)
		if (proc_read_stat(*tid, &stat) && !stat.ending)
			return false;
	return true;
}
