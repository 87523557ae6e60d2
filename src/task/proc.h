/* Readers of /proc. Any thread id will do for a process's files, and works after its leader's exit.
 */
#pragma once

#include <sys/types.h>

#include "base/alloc.h"

#define COMM_SIZE 16

struct proc_stat {
	char name[COMM_SIZE];
	pid_t parent;
	char state;	     /* as ps shows it */
	bool ending;	     /* a zombie, or on its way to be one */
	bool process_ending; /* and no other thread is left */
	bool kernel_thread;
	bool only_forked; /* it has not called exec */
	uint64_t start_ticks;
};

struct proc_ids {
	pid_t pid, inner_pid;
	uid_t uid; /* effective */
	gid_t gid;
};

/* A mapping, as an mmap record or /proc gives it. */
struct map_report {
	uint64_t start, size, offset;
	uint64_t device, inode, generation; /* the generation is 0 where it is not known */
	const char *path;
	/* The memory is anonymous, and these fields say what file it may be a copy of. */
	bool guess;
	const char *build_id; /* where a recording has that in place of the inode */
};

typedef VEC(struct map_report) map_reports;

bool proc_read_stat(pid_t tid, struct proc_stat *stat);
bool proc_read_ids(pid_t tid, struct proc_ids *ids);
/* Clean text, or NULL. */
char *proc_read_command_line(pid_t tid);
/* The base name of the program's file, or NULL. */
char *proc_read_program(pid_t pid);
/* Whether any of its threads has yet to end. */
bool proc_is_running(pid_t pid);

/* The executable ones, or `all`. Returns 0 or an errno value. */
int proc_read_maps(pid_t tid, bool all, map_reports *reports);
void proc_parse_maps(FILE *file, bool all, map_reports *reports);
void map_reports_deinit(map_reports *reports);
bool map_report_is_anonymous(const struct map_report *report);

void proc_list_processes(int_vec *pids);
void proc_list_threads(pid_t pid, int_vec *tids);
/* Whether we are in a pid namespace, so that pid 0 is every task outside it as well as idle. */
bool proc_in_namespace(void);
/* Changes whenever a task is created. */
long proc_newest_pid(void);
