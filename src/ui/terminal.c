#include "ui/terminal.h"

#include <curses.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "base/signals.h"
#include "base/text.h"

#define ESCAPE_DELAY_MS 25
#define LAST_WORD_MS 500
#define MOUSE_OFF "\033[?1006;1000l"

static SCREEN *screen;
static FILE *input_file;
static struct termios original_modes;
static char reset_sequence[256];

static const char *capability(const char *name)
{
	const char *sequence = tigetstr(name);

	return sequence && (intptr_t)sequence != -1 ? sequence : "";
}

struct error *terminal_check(void)
{
	const char *type = getenv("TERM");
	int status;

	if (!type || !*type)
		return error_create("TERM is not set; set it (TERM=xterm) or use --stdio");

	AUTO_FREE char *clean = text_clean(type);

	if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
		return error_create(
			"the terminal type '%s' is not known here; set TERM=xterm or use "
			"--stdio",
			clean);

	bool can_move = *capability("cup");

	del_curterm(cur_term);
	if (!can_move)
		return error_create(
			"a '%s' terminal cannot show a full screen; set TERM=xterm or use "
			"--stdio",
			clean);
	input_file = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	return input_file ? NULL
			  : error_create("there is no terminal to read keys from; use --stdio");
}

/* ncurses may not be called from a signal handler. */
static void hand_back_at_once(void)
{
	tcsetattr(fileno(input_file), TCSANOW, &original_modes);
	/* A stalled terminal must not keep a dying process alive. */
	if (poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT, 0 }, 1, LAST_WORD_MS) <= 0 ||
	    write(STDOUT_FILENO, reset_sequence, strlen(reset_sequence)) < 0)
		return;
}

struct error *terminal_init(void)
{
	tcgetattr(fileno(input_file), &original_modes);
	/* ncurses leaves alone the signals that already have a handler. */
	signals_catch(SIGWINCH);
	signals_catch(SIGTSTP);
	signals_catch(SIGCONT);
	screen = newterm(NULL, stdout, input_file);
	if (!screen)
		return error_create("the terminal cannot be set up; use --stdio");
	snprintf(reset_sequence, sizeof(reset_sequence), "%s%s%s%s%s\r\n",
		 *capability("kmous") ? MOUSE_OFF : "", capability("sgr0"), capability("cnorm"),
		 capability("rmkx"), capability("rmcup"));
	signals_on_death(hand_back_at_once);
	/* Until it has been left once, ncurses makes a system call for every move of the cursor. */
	endwin();
	refresh();
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	leaveok(stdscr, TRUE);
	typeahead(-1);
	set_escdelay(ESCAPE_DELAY_MS);
	mouseinterval(0);
	mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	return NULL;
}

void terminal_deinit(void)
{
	endwin();
	signals_on_death(NULL);
	delscreen(TAKE(screen));
}

int terminal_input_fd(void)
{
	return fileno(input_file);
}

static void read_mouse(struct input *input)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return;
	if (event.bstate & BUTTON1_PRESSED)
		*input = (struct input){ KEY_CODE_CLICK, event.y, event.x };
	else if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
		input->key =
			event.bstate & BUTTON4_PRESSED ? KEY_CODE_WHEEL_UP : KEY_CODE_WHEEL_DOWN;
}

bool terminal_read(struct input *input)
{
	static const wint_t codes[][2] = {
		{ KEY_UP, KEY_CODE_UP },
		{ KEY_DOWN, KEY_CODE_DOWN },
		{ KEY_LEFT, KEY_CODE_LEFT },
		{ KEY_RIGHT, KEY_CODE_RIGHT },
		{ KEY_PPAGE, KEY_CODE_PAGE_UP },
		{ KEY_NPAGE, KEY_CODE_PAGE_DOWN },
		{ KEY_HOME, KEY_CODE_HOME },
		{ KEY_END, KEY_CODE_END },
		{ KEY_BTAB, KEY_CODE_BACK_TAB },
		{ KEY_BACKSPACE, KEY_CODE_ERASE },
		{ KEY_F(1), KEY_CODE_F1 },
		{ KEY_F(10), KEY_CODE_F10 },
		{ KEY_ENTER, '\r' },
	};
	wint_t key;
	int kind = get_wch(&key);

	*input = (struct input){ .key = KEY_CODE_OTHER };
	if (kind == OK)
		input->key = key == '\n' ? '\r' : key == '\b' ? KEY_CODE_ERASE : key;
	else if (kind == KEY_CODE_YES && key == KEY_MOUSE)
		read_mouse(input);
	for (size_t i = 0; kind == KEY_CODE_YES && i < ARRAY_SIZE(codes); i++)
		if (key == codes[i][0])
			input->key = codes[i][1];
	return kind != ERR;
}

void terminal_resize(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, TRUE);
}

void terminal_suspend(void)
{
	endwin();
	signals_suspend();
	refresh();
}
