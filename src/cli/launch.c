#include "cli/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/parse.h"
#include "base/signals.h"
#include "base/text.h"
#include "task/proc.h"

#define TIME_TO_END (2 * SECOND)

static struct rlimit first_limit;

void launch_raise_descriptor_limit(void)
{
	if (!first_limit.rlim_max && getrlimit(RLIMIT_NOFILE, &first_limit) == 0)
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){ first_limit.rlim_max, first_limit.rlim_max });
}

static void redirect(const struct launch *launch, enum launch_output output)
{
	if (output == LAUNCH_TO_STDERR)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (output != LAUNCH_CAPTURE)
		return;
	/* Without a controlling terminal, it can neither draw nor take keys by /dev/tty. */
	setsid();
	if (isatty(STDIN_FILENO))
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	if (isatty(STDERR_FILENO))
		dup2(launch->output, STDERR_FILENO);
	dup2(launch->output, STDOUT_FILENO);
}

static _Noreturn void run_child(char **command, int go, int failure)
{
	char byte;

	signals_restore();
	if (first_limit.rlim_max)
		setrlimit(RLIMIT_NOFILE, &first_limit);
	if (read(go, &byte, 1) != 1)
		_exit(0);
	execvp(command[0], command);

	int reason = errno;

	_exit(write(failure, &reason, sizeof(reason)) < 0);
}

struct error *launch_init(struct launch *launch, char **command, enum launch_output output)
{
	const char *directory = getenv("TMPDIR");
	int go[2], failure[2];

	*launch = (struct launch){ .name = command[0], .go = -1, .failure = -1, .output = -1 };
	if (output == LAUNCH_CAPTURE) {
		directory = directory && *directory ? directory : "/tmp";
		launch->output_path = xasprintf("%s/symtop-output-XXXXXX", directory);
		launch->output = mkostemp(launch->output_path, O_CLOEXEC | O_APPEND);
		if (launch->output < 0)
			return error_create(
				"cannot keep the command's output in %s: %s; set TMPDIR", directory,
				strerror(errno));
	}
	/* Whoever started us may have ignored it, and then no status could be collected. */
	signals_catch(SIGCHLD);
	if (pipe2(go, O_CLOEXEC) < 0 || pipe2(failure, O_CLOEXEC) < 0 ||
	    (launch->pid = fork()) < 0) {
		launch->pid = 0;
		return error_create("cannot start %s: %s", command[0], strerror(errno));
	}
	if (launch->pid == 0) {
		close(go[1]);
		redirect(launch, output);
		run_child(command, go[0], failure[1]);
	}
	close(go[0]);
	close(failure[1]);
	launch->go = go[1];
	launch->failure = failure[0];
	return NULL;
}

struct error *launch_pin(const struct launch *launch, const int_vec *cpus)
{
	size_t size = CPU_ALLOC_SIZE(CPU_LIMIT);
	AUTO_FREE cpu_set_t *set = xcalloc(1, size);

	vec_foreach(cpu, cpus)
		CPU_SET_S((size_t)*cpu, size, set);
	if (cpus->count && sched_setaffinity(launch->pid, size, set) < 0)
		return error_create("cannot pin %s to those CPUs; its cpuset does not allow them",
				    launch->name);
	return NULL;
}

struct error *launch_start(struct launch *launch)
{
	AUTO_CLOSE int go = TAKE_FD(launch->go);
	AUTO_CLOSE int failure = TAKE_FD(launch->failure);
	int reason;

	if (write(go, "", 1) == 1 && read(failure, &reason, sizeof(reason)) == sizeof(reason))
		return error_create("cannot run %s: %s", launch->name, strerror(reason));
	launch->started = true;
	return NULL;
}

bool launch_poll(struct launch *launch)
{
	if (launch->pid && !launch->ended)
		launch->ended =
			wait4(launch->pid, &launch->wait_status, WNOHANG, &launch->usage) != 0;
	return launch->ended;
}

char *launch_describe(const struct launch *launch)
{
	AUTO_FREE char *name = launch->pid ? text_clean(text_base_name(launch->name)) : NULL;
	struct stat output = { 0 };

	if (!name)
		return NULL;
	fstat(launch->output, &output);

	const char *tail = output.st_size ? "; its output is shown when you quit" : "";
	AUTO_FREE char *path = text_clean(output.st_size ? launch->output_path : "");

	if (launch->ended && WIFSIGNALED(launch->wait_status))
		return xasprintf("%s has exited on a signal (%s)%s", name,
				 strsignal(WTERMSIG(launch->wait_status)), tail);
	if (launch->ended)
		return xasprintf("%s has exited with status %d%s", name,
				 WEXITSTATUS(launch->wait_status), tail);
	return output.st_size ? xasprintf("output goes to %s, and is shown when you quit", path)
			      : NULL;
}

static void signal_family(pid_t head, int signal)
{
	struct hash family = { 0 };
	int_vec pids = { 0 }, found = { 0 };
	struct proc_stat stat;

	proc_list_processes(&pids);
	hash_add(&family, (uint64_t)head);
	vec_push(&found, head);
	/* A child usually has a higher id than its parent, so this seldom takes a third pass. */
	for (size_t known = 0; known != found.count;) {
		known = found.count;
		vec_foreach(pid, &pids)
			if (!hash_get(&family, (uint64_t)*pid) && proc_read_stat(*pid, &stat) &&
			    hash_get(&family, (uint64_t)stat.parent) &&
			    hash_add(&family, (uint64_t)*pid))
				vec_push(&found, *pid);
	}
	vec_foreach(pid, &found)
		kill(*pid, signal);
	hash_deinit(&family);
	vec_deinit(&pids);
	vec_deinit(&found);
}

static void stop(struct launch *launch)
{
	uint64_t deadline = clock_now() + TIME_TO_END;

	launch->stopped_by_us = true;
	signal_family(launch->pid, SIGTERM);
	while (!launch_poll(launch) && clock_now() < deadline)
		usleep(2000);
	if (!launch->ended)
		signal_family(launch->pid, SIGKILL);
}

/* If the terminal has gone, the file stays, so that nothing is lost. */
static void show_output(const struct launch *launch)
{
	char buffer[16384];
	off_t at = 0;
	ssize_t size;

	while ((size = pread(launch->output, buffer, sizeof(buffer), at)) > 0 &&
	       fwrite(buffer, 1, (size_t)size, stdout) == (size_t)size)
		at += size;
	if (size == 0 && fflush(stdout) == 0)
		unlink(launch->output_path);
}

int launch_finish(struct launch *launch)
{
	if (!launch->name)
		return 0;
	cleanup_close(&launch->go);
	cleanup_close(&launch->failure);
	if (launch->pid && !launch_poll(launch))
		stop(launch);
	if (launch->output >= 0)
		show_output(launch);
	cleanup_close(&launch->output);
	free(launch->output_path);
	if (!launch->started || launch->stopped_by_us)
		return 0;
	return WIFSIGNALED(launch->wait_status) ? 128 + WTERMSIG(launch->wait_status)
						: WEXITSTATUS(launch->wait_status);
}
