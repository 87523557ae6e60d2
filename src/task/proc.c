#include "task/proc.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"

/* From the kernel's <linux/sched.h>. */
#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000

/* From its <linux/proc_ns.h>. */
#define PROC_PID_INIT_INO 0xeffffffc

#define COMMAND_LINE_LIMIT 4096

bool proc_read_stat(pid_t tid, struct proc_stat *stat)
{
	char text[1024], state;
	unsigned flags;
	long threads;

	/* /proc/TID/stat would add up the times of every thread in the process. */
	if (file_read(text, sizeof(text), "/proc/%d/task/%d/stat", tid, tid) <= 0)
		return false;

	/* The name may hold anything, parentheses included. */
	const char *open = strchr(text, '('), *close = strrchr(text, ')');

	if (!open || !close ||
	    sscanf(close,
		   ") %c %d %*s %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %*s "
		   "%" SCNu64,
		   &state, &stat->parent, &flags, &threads, &stat->start_ticks) != 5)
		return false;
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(close - open - 1), open + 1);
	stat->ending = state == 'Z' || state == 'X' || flags & PF_EXITING;
	stat->process_ending = stat->ending && threads <= 1;
	stat->state = state;
	stat->only_forked = flags & PF_FORKNOEXEC;
	stat->kernel_thread = flags & PF_KTHREAD;
	return true;
}

bool proc_is_running(pid_t pid)
{
	struct proc_stat stat;

	return proc_read_stat(pid, &stat) && !stat.process_ending;
}

bool proc_read_ids(pid_t tid, struct proc_ids *ids)
{
	char text[8192];

	if (file_read(text, sizeof(text), "/proc/%d/status", tid) <= 0)
		return false;

	const char *pid = strstr(text, "\nTgid:"), *inner = strstr(text, "\nNStgid:");
	const char *uid = strstr(text, "\nUid:"), *gid = strstr(text, "\nGid:");

	if (!pid || !uid || !gid || sscanf(pid, " Tgid: %d", &ids->pid) != 1 ||
	    sscanf(uid, " Uid: %*u %u", &ids->uid) != 1 ||
	    sscanf(gid, " Gid: %*u %u", &ids->gid) != 1)
		return false;
	ids->inner_pid = ids->pid;
	/* One pid for each namespace, the innermost last. */
	for (const char *at = inner ? inner + 1 : ""; *at && *at != '\n'; at++)
		if (*at == '\t')
			ids->inner_pid = (pid_t)strtol(at, NULL, 10);
	return true;
}

char *proc_read_command_line(pid_t tid)
{
	char text[COMMAND_LINE_LIMIT];
	ssize_t length = file_read(text, sizeof(text), "/proc/%d/cmdline", tid);

	for (ssize_t i = 0; i < length; i++)
		if (!text[i] || text[i] == '\n' || text[i] == '\t')
			text[i] = ' ';

	const char *line = text_trim(text);

	return *line ? text_clean(line) : NULL;
}

char *proc_read_program(pid_t pid)
{
	char link[32], path[PATH_MAX];

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);

	ssize_t length = readlink(link, path, sizeof(path) - 1);

	if (length <= 0)
		return NULL;
	path[length] = '\0';
	return xstrdup(text_base_name(path));
}

bool map_report_is_anonymous(const struct map_report *report)
{
	/* The last three are backed by files that only the kernel sees. */
	static const char *const prefixes[] = { "//anon", "[heap]",	    "[stack",	"[anon",
						"/SYSV",  "/anon_hugepage", "/dev/zero" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(report->path, prefixes[i]))
			return true;
	return !*report->path;
}

/* "start-end perms offset major:minor inode path". Gives the permissions, or NULL. */
static const char *parse_map_line(const char *at, struct map_report *report)
{
	uint64_t end, device_major, device_minor;
	char *path;

	*report = (struct map_report){ 0 };
	if (!parse_hex_field(&at, &report->start) || *at++ != '-' || !parse_hex_field(&at, &end) ||
	    end <= report->start || strnlen(at, 5) < 5)
		return NULL;

	const char *permissions = at;

	at += 5;
	if (!parse_hex_field(&at, &report->offset) || !parse_hex_field(&at, &device_major) ||
	    *at++ != ':' || !parse_hex_field(&at, &device_minor))
		return NULL;
	report->size = end - report->start;
	report->device = makedev((unsigned)device_major, (unsigned)device_minor);
	report->inode = strtoull(at, &path, 10);
	report->path = path + strspn(path, " ");
	return permissions;
}

/* Text that was moved to huge pages is anonymous, and lies between the rest of its file. */
static void guess_file(struct map_report *anonymous, const struct map_report *neighbour)
{
	anonymous->offset = neighbour->offset + (anonymous->start - neighbour->start);
	anonymous->device = neighbour->device;
	anonymous->inode = neighbour->inode;
	anonymous->guess = true;
	free((char *)anonymous->path);
	anonymous->path = xstrdup(neighbour->path);
}

void proc_parse_maps(FILE *file, bool all, map_reports *reports)
{
	struct map_report before = { 0 }, report;
	char *lines[2] = { 0 };
	size_t capacities[2] = { 0 };

	for (int turn = 0; getline(&lines[turn], &capacities[turn], file) > 0; turn = !turn) {
		lines[turn][strcspn(lines[turn], "\n")] = '\0';

		const char *permissions = parse_map_line(lines[turn], &report);

		if (!permissions)
			break;

		bool anonymous = !all && map_report_is_anonymous(&report);
		struct map_report *last = reports->count && !all ? &vec_last(reports) : NULL;

		if (last && !last->guess && last->start + last->size == report.start &&
		    !anonymous && report.inode && report.offset >= last->size &&
		    map_report_is_anonymous(last))
			guess_file(last, &report);
		if (all || permissions[2] == 'x') {
			vec_push(reports, report);
			vec_last(reports).path = xstrdup(report.path);
			if (anonymous && before.inode && before.start + before.size == report.start)
				guess_file(&vec_last(reports), &before);
		}
		/* Writable data comes last in a file, so what follows it is something else. */
		before = anonymous || permissions[1] == 'w' ? (struct map_report){ 0 } : report;
	}
	free(lines[0]);
	free(lines[1]);
}

int proc_read_maps(pid_t tid, bool all, map_reports *reports)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);

	AUTO_FCLOSE FILE *file = fopen(path, "re");

	if (!file)
		return errno;
	proc_parse_maps(file, all, reports);
	return reports->count ? 0 : ESRCH;
}

void map_reports_deinit(map_reports *reports)
{
	vec_foreach(report, reports)
		free((char *)report->path);
	vec_deinit(reports);
}

static void list_numbers(const char *path, int_vec *numbers)
{
	DIR *directory = opendir(path);

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		long number = strtol(entry->d_name, NULL, 10);

		if (number > 0)
			vec_push(numbers, (int)number);
	}
	closedir(directory);
}

void proc_list_processes(int_vec *pids)
{
	list_numbers("/proc", pids);
}

void proc_list_threads(pid_t pid, int_vec *tids)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	list_numbers(path, tids);
}

bool proc_in_namespace(void)
{
	struct stat namespace;

	return stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != PROC_PID_INIT_INO;
}

long proc_newest_pid(void)
{
	char text[128];

	file_read(text, sizeof(text), "/proc/loadavg");

	const char *last = strrchr(text, ' ');

	return last ? strtol(last, NULL, 10) : 0;
}
