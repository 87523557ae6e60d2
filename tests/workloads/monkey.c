/*
 * Types at random on a program's terminal, clicks on it and resizes it:
 *
 *	monkey SEED COUNT KEYS COMMAND...
 *
 * KEYS are the characters to type besides the special keys. It fails unless the program reads all
 * of it and then ends with status 0 at the key q. Its standard error stays out of the terminal.
 */
#include <errno.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

#include "spin.h"

#define PATIENCE 30 /* seconds */
#define PICK(array) ((array)[below(sizeof(array) / sizeof(*(array)))])

static int master, slave;
static pid_t child;
static struct winsize size = { 30, 100, 0, 0 };
static long done;

static unsigned below(size_t limit)
{
	return (unsigned)((size_t)random() % limit);
}

static _Noreturn void give_up(const char *why, int number)
{
	fprintf(stderr, "monkey: after %ld inputs, %s %d\n", done, why, number);
	if (child > 0)
		kill(child, SIGKILL);
	exit(EXIT_FAILURE);
}

static void launch(char **command)
{
	if (openpty(&master, &slave, NULL, NULL, &size) < 0 || (child = fork()) < 0)
		give_up("nothing could be started: error", errno);
	if (child)
		return;

	int errors = dup(STDERR_FILENO);

	close(master);
	login_tty(slave);
	dup2(errors, STDERR_FILENO);
	setenv("TERM", "xterm-256color", 1);
	execvp(*command, command);
	_exit(127);
}

static bool has_quit(void)
{
	int status;

	if (!child || waitpid(child, &status, WNOHANG) <= 0)
		return !child;
	child = 0;
	if (WIFSIGNALED(status))
		give_up("the program died of signal", WTERMSIG(status));
	if (status)
		give_up("the program ended with status", WEXITSTATUS(status));
	close(master);
	close(slave);
	return true;
}

/* Whether it has taken over the terminal, and read all that was typed. */
static bool is_ready(void)
{
	struct termios modes;

	return tcgetattr(slave, &modes) == 0 && !(modes.c_lflag & ICANON) &&
	       poll(&(struct pollfd){ slave, POLLIN, 0 }, 1, 0) == 0;
}

/* Discards what is drawn, until the condition holds or the program has quit. */
static void await(bool (*condition)(void))
{
	char drawn[65536];

	FOR_SECONDS(PATIENCE)
	{
		if (poll(&(struct pollfd){ master, POLLIN, 0 }, 1, 1) > 0)
			(void)!read(master, drawn, sizeof(drawn));
		if (has_quit() || condition())
			return;
	}
	give_up("the program gave no answer; seconds:", PATIENCE);
}

static void type(const char *text)
{
	if (write(master, text, strlen(text)) < 0)
		give_up("typing failed: error", errno);
}

static void resize(void)
{
	static const unsigned short limits[] = { 3, 12, 40, 100, 100, 250, 250 };

	size.ws_row = (unsigned short)(1 + below(PICK(limits) / 3));
	size.ws_col = (unsigned short)(1 + below(PICK(limits)));
	ioctl(master, TIOCSWINSZ, &size);
}

/* Returns whether it was a click, which may have hit Quit. */
static bool act(const char *keys)
{
	/* As xterm sends them. Enter and Esc are frequent, since they end a prompt. */
	static const char *const specials[] = {
		"\r",	   "\r",      "\r",	"\r",	  "\r",	    "\033",	  "\033",
		"\033OD",  "\033OD",  "\033OD", "\033OA", "\033OB", "\033OB",	  "\033OC",
		"\033[5~", "\033[6~", "\033OH", "\033OF", "\033OP", "\t",	  "\033[Z",
		"\177",	   "\025",    "\014",	"中",	  "\377",   "\033[99;9~",
	};
	static const int buttons[] = { 0, 0, 0, 0, 2, 64, 65 };
	unsigned kind = below(100);
	char text[64] = "";

	if (kind < 3) {
		resize();
	} else if (kind < 13) {
		int button = PICK(buttons);
		unsigned x = 1 + below(size.ws_col + 1u), y = 1 + below(size.ws_row + 1u);

		snprintf(text, sizeof(text), "\033[<%d;%u;%uM\033[<%d;%u;%um", button, x, y, button,
			 x, y);
		type(text);
		return true;
	} else if (kind < 43) {
		type(PICK(specials));
	} else {
		text[0] = keys[below(strlen(keys))];
		type(text);
	}
	return false;
}

int main(int count, char **arguments)
{
	if (count < 5 || !*arguments[3]) {
		fputs("usage: monkey SEED COUNT KEYS COMMAND...\n", stderr);
		return 2;
	}
	srandom((unsigned)strtoul(arguments[1], NULL, 10));
	for (long last_click = -1; done < strtol(arguments[2], NULL, 10); done++) {
		if (!child) {
			launch(arguments + 4);
			await(is_ready);
		}
		if (child && act(arguments[3]))
			last_click = done;
		if (child)
			await(is_ready);
		if (!child && last_click < 0)
			give_up("the program quit unasked, with status", 0);
	}
	/* Esc leads out of a prompt, and out of a view that has no Quit. */
	for (int tries = 0; child && tries < 20; tries++) {
		type("\033q");
		await(is_ready);
	}
	if (child)
		await(has_quit);
	return EXIT_SUCCESS;
}
