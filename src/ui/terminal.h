/*
 * The terminal: taking it over, reading keys, and handing it back on every exit, crash and
 * suspend. With canvas.c, the only user of ncurses.
 */
#pragma once

#include <wchar.h>

#include "base/error.h"

/* Keys that are no character. They lie above Unicode. */
enum {
	KEY_CODE_UP = 0x200000,
	KEY_CODE_DOWN,
	KEY_CODE_LEFT,
	KEY_CODE_RIGHT,
	KEY_CODE_PAGE_UP,
	KEY_CODE_PAGE_DOWN,
	KEY_CODE_HOME,
	KEY_CODE_END,
	KEY_CODE_BACK_TAB,
	KEY_CODE_F1,
	KEY_CODE_F10,
	KEY_CODE_WHEEL_UP,
	KEY_CODE_WHEEL_DOWN,
	KEY_CODE_CLICK,
	KEY_CODE_OTHER,
};

#define KEY_CODE_ESCAPE 0x1b
#define KEY_CODE_ERASE 0x7f
#define CONTROL(letter) ((letter)&0x1f)

struct input {
	wint_t key;
	int y, x; /* of a click */
};

/* Fails, with the screen untouched, on a terminal that cannot show a full-screen program. */
struct error *terminal_check(void);
struct error *terminal_init(void);
void terminal_deinit(void);

int terminal_input_fd(void);
/* Returns false when no key is waiting. */
bool terminal_read(struct input *input);
void terminal_resize(void);
/* Stops the process with the terminal handed back, and takes it again afterwards. */
void terminal_suspend(void);
