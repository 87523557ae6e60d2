/* with_pid PID COMMAND...: runs the command under that process id, and waits for it. */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	if (count < 3)
		return 2;

	pid_t wanted = (pid_t)strtol(arguments[1], NULL, 10);
	struct clone_args how = { .exit_signal = SIGCHLD,
				  .set_tid = (uintptr_t)&wanted,
				  .set_tid_size = 1 };
	long child = syscall(SYS_clone3, &how, sizeof(how));
	int status;

	if (child == 0)
		execvp(arguments[2], arguments + 2);
	if (child <= 0 || wait(&status) < 0) {
		perror("with_pid");
		return EXIT_FAILURE;
	}
	return status != 0;
}
