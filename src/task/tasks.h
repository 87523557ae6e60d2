/*
 * Processes and threads over time.
 *
 * A `task` is a thread during a span in which its name, its program and its cgroup stayed the
 * same; a thread is a chain of them, newest first. An `image` is a process's memory between two
 * execs. What has been overtaken stays for a while, since samples come later than changes.
 *
 * The model thread changes all this while no collector runs. A reader, which comes by way of a
 * slice, may look only at the members that are marked as its own.
 */
#pragma once

#include "task/cgroups.h"
#include "task/objects.h"
#include "task/space.h"

/* The id of a stand-in for several threads or processes. */
#define FOLDED_ID (-2)
#define UNKNOWN_UID ((uid_t)-1)

struct image {
	unsigned references;
	uint64_t since;
	struct space *space;	/* its executable mappings */
	struct space *data;	/* all of them, where data addresses are sampled */
	struct object *jit;	/* its anonymous code, once that has been sampled */
	struct object *nowhere; /* for addresses that are in no mapping */
	bool complete;		/* every mapping is known */
	uint64_t next_reading;	/* when an unknown address is again worth a look at /proc */
	uint64_t reading_pause;
	uint64_t next_data_reading;
	struct hash written; /* what a recorder has written of it */
	uint64_t doubt;	     /* since when changes may have been missed; NEVER if none was */
};

struct process_facts {
	char name[COMM_SIZE];
	char *command_line; /* clean, or NULL */
	pid_t parent;
	uid_t uid;
	bool exited;
};

struct process {
	/* The reader's. */
	pid_t pid;
	uint64_t serial;
	struct process_facts shown;

	unsigned references;
	struct process_facts facts; /* its command line moves to `shown` */
	gid_t gid;
	int64_t started; /* calendar time */
	uint64_t since;
	uint64_t joined;       /* when it took the name that made it a member, or 0 */
	uint64_t executed;     /* the time of its latest exec, or 0 */
	uint64_t read_at;      /* when the facts were last read; 0 if they are due */
	uint64_t sampled_at;   /* the end of the last slice that it is in */
	struct process *older; /* the one that had the pid before */
	struct hash threads;
	struct image *image;
	bool member; /* of the service that is the target */
	bool polled;
	bool written;	  /* to a recording */
	bool one_thread;  /* certainly */
	bool unpublished; /* on the list of those whose facts have changed */
};

struct task {
	/* The reader's. */
	struct process *process;
	struct cgroup *cgroup; /* may be NULL; set before the task's first sample counts */
	char name[COMM_SIZE];
	uint64_t since;
	pid_t tid;
	bool is_context; /* the idle task, where it is sampled without being in the target */

	bool watched;	/* its samples count */
	bool settled;	/* a reader may have seen its cgroup */
	bool overtaken; /* its thread has a later task */
	uint64_t ended;
	unsigned references; /* what a pass over a slice reads ends here */
	uint64_t checked_at; /* when `watched` and `cgroup` were decided; 0 if they are due */
	uint64_t cgroup_id;  /* as its samples give it */
	uint64_t trimmed;    /* the horizon for which its chain has been trimmed */
	bool written;	     /* to a recording */
	struct image *image;
	struct task *older;
	uint64_t stand_in_key;
};

struct tasks {
	struct hash processes;
	struct space *kernel_code; /* BPF programs and the like that were loaded since the start */
	struct objects objects;
	struct cgroups cgroups;
	struct hash stand_ins;
	uint64_t watched_exit; /* when a thread of the target last exited */
	atomic_uint joins;     /* by their name; any thread may read it */
	size_t members;	       /* that have not exited */

	VEC(struct retirement) retirements;
	VEC(struct process *) polled; /* those whose end no record can be relied on to tell */
	VEC(struct process *) unpublished;
	uint64_t renames; /* the times that a process has been shown under another name */
	uint64_t horizon; /* no sample from before this will come */
	uint64_t gap_end; /* of the latest loss of changes */
	bool needs_census;
	bool recorded; /* they are a recording's, so /proc knows nothing of them */
};

void tasks_init(struct tasks *tasks);
void tasks_deinit(struct tasks *tasks);

/* NULL if nothing is known of it at that time. Collectors may call these. */
struct process *tasks_find_process(const struct tasks *tasks, pid_t pid, uint64_t time);
struct task *process_find_task(const struct process *process, pid_t tid, uint64_t time);

/* The same, but what is unknown is taken to have been there from before the start. */
struct process *tasks_get_process(struct tasks *tasks, pid_t pid, uint64_t time);
struct task *tasks_add_old_task(struct tasks *tasks, struct process *process, pid_t tid,
				const char *name, uint64_t time);

/* Changes, in time order. Each of the first three returns the task that begins with it. */
struct task *tasks_fork(struct tasks *tasks, const struct task *parent, pid_t pid, pid_t tid,
			uint64_t time);
struct task *tasks_exec(struct tasks *tasks, pid_t pid, const char *name, uint64_t time);
struct task *tasks_rename(struct tasks *tasks, pid_t pid, pid_t tid, const char *name,
			  uint64_t time);
void tasks_exit(struct tasks *tasks, pid_t pid, pid_t tid, uint64_t time);
/* Whether it has had an exec and mapped nothing since. A setuid one sends an exit record then. */
bool process_is_executing(const struct process *process);
/* Changes in this span may have been lost. */
void tasks_doubt(struct tasks *tasks, uint64_t from, uint64_t until);

/* Splits a task's span at `time`, and returns the later part. */
struct task *tasks_split(struct tasks *tasks, struct task *task, uint64_t time);
void task_set_cgroup(struct task *task, struct cgroup *cgroup);
void tasks_make_member(struct tasks *tasks, struct process *process);
/* To be called when a process's facts have changed. */
void tasks_touch(struct tasks *tasks, struct process *process);
struct mapper tasks_mapper(const struct tasks *tasks, const struct process *process, pid_t tid);

/* These two need the profile's lock, and the second an empty table. */
void tasks_publish(struct tasks *tasks);
/* Forgets what had ended by `horizon`. */
void tasks_retire(struct tasks *tasks, uint64_t horizon);
/* Has /proc asked from now on whether the process has ended. */
void tasks_poll_exit(struct tasks *tasks, struct process *process);
/* Notices the processes that have ended without saying so. */
void tasks_check_exits(struct tasks *tasks, uint64_t now);

struct task *task_hold(struct task *task);
void tasks_drop(struct tasks *tasks, struct task *task);
/* A reference to the one task in that cgroup for all like it in its process, or in any. */
struct task *tasks_stand_in(struct tasks *tasks, const struct task *task, bool any_process,
			    struct cgroup *cgroup);
