/*
 * Runs a program on a pseudo-terminal and follows a script of steps, printing a figure for each:
 *
 *	measure STEP... -- COMMAND...
 *
 *	see TEXT	milliseconds from the start, or the last key, until TEXT is drawn
 *	wait SECONDS
 *	cpu SECONDS	percent of one CPU that it uses in that time
 *	key TEXT	types it
 *	drawn		milliseconds from the last key until its output has ended
 *	answered	milliseconds from the last key until its output begins
 *	ends		milliseconds from the start until it has ended
 *	memory		peak resident MiB so far
 */
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define PATIENCE (30 * SECOND)
#define QUIET (150 * MILLISECOND)

struct subject {
	pid_t pid;
	int terminal;
	uint64_t mark, last_output;
	VEC(char) output; /* since the mark */
};

static _Noreturn void give_up(const struct subject *subject, const char *why, const char *detail)
{
	fprintf(stderr, "measure: %s %s\n", why, detail);
	kill(subject->pid, SIGKILL);
	exit(EXIT_FAILURE);
}

/* Returns false at the deadline. */
static bool take_output(struct subject *subject, uint64_t deadline)
{
	struct timespec timeout = clock_until(deadline);
	char buffer[16384];

	if (clock_now() >= deadline ||
	    ppoll(&(struct pollfd){ subject->terminal, POLLIN, 0 }, 1, &timeout, NULL) <= 0)
		return false;

	ssize_t size = read(subject->terminal, buffer, sizeof(buffer));

	if (size <= 0)
		give_up(subject, "the program", "has ended");
	subject->last_output = clock_now();
	vec_append(&subject->output, buffer, (size_t)size);
	return true;
}

static void pass(struct subject *subject, const char *seconds)
{
	uint64_t end = clock_now() + (uint64_t)(strtod(seconds, NULL) * (double)SECOND);

	while (take_output(subject, end))
		continue;
}

static void print_delay(const struct subject *subject)
{
	printf("%.1f ", clock_seconds(subject->last_output - subject->mark) * 1000);
}

static void see(struct subject *subject, const char *text)
{
	while (!subject->output.count ||
	       !memmem(subject->output.items, subject->output.count, text, strlen(text)))
		if (!take_output(subject, subject->mark + PATIENCE))
			give_up(subject, "never saw", text);
	print_delay(subject);
}

static double cpu_seconds(pid_t pid)
{
	struct timespec used = { 0 };
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) == 0)
		clock_gettime(clock, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void measure_cpu(struct subject *subject, const char *seconds)
{
	double before = cpu_seconds(subject->pid);
	uint64_t start = clock_now();

	pass(subject, seconds);
	printf("%.4f ",
	       100 * (cpu_seconds(subject->pid) - before) / clock_seconds(clock_now() - start));
}

static void measure_memory(const struct subject *subject)
{
	char status[4096];

	file_read(status, sizeof(status), "/proc/%d/status", subject->pid);

	const char *peak = strstr(status, "VmHWM:");

	printf("%.1f ", peak ? strtod(peak + strlen("VmHWM:"), NULL) / 1024 : 0);
}

static void press(struct subject *subject, const char *keys)
{
	subject->output.count = 0;
	subject->mark = subject->last_output = clock_now();
	if (write(subject->terminal, keys, strlen(keys)) < 0)
		give_up(subject, "cannot type", keys);
}

/* What it writes must fit in the terminal's buffer. It is left to be reaped. */
static void await_end(struct subject *subject)
{
	waitid(P_PID, (id_t)subject->pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
	printf("%.3f ", clock_seconds(clock_now() - subject->mark) * 1000);
}

static char **take_step(struct subject *subject, char **step)
{
	if (strcmp(*step, "memory") == 0) {
		measure_memory(subject);
		return step + 1;
	}
	if (strcmp(*step, "ends") == 0) {
		await_end(subject);
		return step + 1;
	}
	if (strcmp(*step, "answered") == 0) {
		take_output(subject, subject->mark + PATIENCE);
		print_delay(subject);
		return step + 1;
	}
	if (strcmp(*step, "drawn") == 0) {
		while (take_output(subject, subject->last_output + QUIET))
			continue;
		print_delay(subject);
		return step + 1;
	}
	if (strcmp(*step, "see") == 0)
		see(subject, step[1]);
	else if (strcmp(*step, "wait") == 0)
		pass(subject, step[1]);
	else if (strcmp(*step, "cpu") == 0)
		measure_cpu(subject, step[1]);
	else if (strcmp(*step, "key") == 0)
		press(subject, step[1]);
	else
		give_up(subject, "unknown step", *step);
	return step + 2;
}

int main(int count, char **arguments)
{
	char **command = arguments + 1;

	while (command < arguments + count && strcmp(*command, "--") != 0)
		command++;
	if (++command >= arguments + count) {
		fputs("usage: measure STEP... -- COMMAND...\n", stderr);
		return EXIT_FAILURE;
	}

	struct subject subject = { .mark = clock_now() };

	subject.pid = forkpty(&subject.terminal, NULL, NULL, &(struct winsize){ 40, 120, 0, 0 });
	if (subject.pid <= 0) {
		if (subject.pid == 0)
			execvp(*command, command);
		perror(*command);
		return EXIT_FAILURE;
	}
	for (char **step = arguments + 1; step < command - 1;)
		step = take_step(&subject, step);
	putchar('\n');
	kill(subject.pid, SIGKILL);
	waitpid(subject.pid, NULL, 0);
	vec_deinit(&subject.output);
	return EXIT_SUCCESS;
}
