#include "ui/keys.h"

/* clang-format off */
const struct key keys[] = {
	{ REQUEST_HELP, IN_PROFILE | IN_HELP, { '?', 'h', KEY_CODE_F1 }, "? h F1",
	  "this help", "Help", IN_PROFILE, 0 },
	{ REQUEST_ENTER, IN_ALL, { '\r', KEY_CODE_RIGHT }, "Enter Right",
	  "go deeper: to the functions, the instructions, a call's target", "Select",
	  IN_PROCESSES | IN_PICKER, 0 },
	{ REQUEST_BACK, IN_ALL, { KEY_CODE_ESCAPE, KEY_CODE_LEFT }, "Esc Left",
	  "back: leave the view, or undo the latest zoom or filter", "Back", IN_ALL & ~IN_LIST, 0 },

	{ REQUEST_PICK_EVENT, IN_PROFILE, { 'e' }, "e",
	  "pick the event to sample", "Event", IN_LIST | IN_ANNOTATE, 2 },
	{ REQUEST_NEXT_EVENT, IN_LISTS, { '\t' }, "Tab",
	  "next event being sampled, or next common one that works here", NULL, 0, 0 },
	{ REQUEST_ZOOM_PROCESS, IN_LISTS, { 'p' }, "p",
	  "zoom into the row's process, the largest if it has several", "Process", IN_LIST, 1 },
	{ REQUEST_ZOOM_THREAD, IN_LIST, { 't' }, "t",
	  "zoom into the row's thread", NULL, 0, 0 },
	{ REQUEST_ZOOM_OBJECT, IN_LIST, { 'd' }, "d",
	  "zoom into the row's shared object", NULL, 0, 0 },
	{ REQUEST_ZOOM_KERNEL, IN_LIST, { 'k' }, "k",
	  "zoom into the kernel", NULL, 0, 0 },
	{ REQUEST_PROCESSES, IN_LISTS, { 'P' }, "P",
	  "list the processes, and pick one to zoom into", "Procs", IN_LIST, 6 },
	{ REQUEST_ANNOTATE, IN_LIST, { 'a' }, "a",
	  "annotate the row's function", "Annotate", IN_LIST, 1 },
	{ REQUEST_FILTER, IN_LISTS, { '/' }, "/",
	  "filter the rows as you type; Ctrl-U empties the prompt", "Filter", IN_LISTS, 2 },
	{ REQUEST_NEXT_GROUPING, IN_LIST, { 's' }, "s",
	  "group by symbol, object, command, process, thread, CPU, cgroup", "Sort", IN_LIST, 3 },
	{ REQUEST_PREVIOUS_GROUPING, IN_LIST, { 'S' }, "S",
	  "the same, backwards", NULL, 0, 0 },

	{ REQUEST_HOTTEST, IN_ANNOTATE, { 'H' }, "H",
	  "go to the hottest row", "Hottest", IN_ANNOTATE, 1 },
	{ REQUEST_NEXT_HOT, IN_ANNOTATE, { '\t' }, "Tab",
	  "go to the next hottest", "Next", IN_ANNOTATE, 1 },
	{ REQUEST_PREVIOUS_HOT, IN_ANNOTATE, { KEY_CODE_BACK_TAB }, "Shift-Tab",
	  "go to the next hotter", NULL, 0, 0 },
	{ REQUEST_SOURCE_MODE, IN_ANNOTATE, { 's' }, "s",
	  "mixed, source lines, inlined functions, or assembly alone", "Source", IN_ANNOTATE, 1 },
	{ REQUEST_SYNTAX, IN_ANNOTATE, { 'i' }, "i",
	  "AT&T or Intel syntax", "Intel", IN_ANNOTATE, 4 },
	{ REQUEST_SEARCH, IN_ANNOTATE, { '/' }, "/",
	  "search as you type", "Search", IN_ANNOTATE, 1 },
	{ REQUEST_NEXT_MATCH, IN_ANNOTATE, { 'n' }, "n",
	  "next match", NULL, 0, 0 },
	{ REQUEST_PREVIOUS_MATCH, IN_ANNOTATE, { 'N' }, "N",
	  "previous match", NULL, 0, 0 },

	{ REQUEST_HIDE_KERNEL, IN_LISTS, { 'K' }, "K",
	  "hide or show kernel samples", NULL, 0, 0 },
	{ REQUEST_HIDE_USER, IN_LISTS, { 'U' }, "U",
	  "hide or show user samples", NULL, 0, 0 },
	{ REQUEST_WINDOW, IN_PROFILE, { 'w' }, "w",
	  "window: 1 s, 10 s, 60 s or since the start", "Window", IN_PROFILE, 4 },
	{ REQUEST_ZERO, IN_PROFILE, { 'z' }, "z",
	  "zero the counts", "Zero", IN_PROFILE, 7 },
	{ REQUEST_FREEZE, IN_PROFILE, { 'f' }, "f",
	  "freeze the screen while sampling goes on", "Freeze", IN_PROFILE, 5 },
	{ REQUEST_FASTER, IN_PROFILE, { '+', '=' }, "+",
	  "sample faster", NULL, 0, 0 },
	{ REQUEST_SLOWER, IN_PROFILE, { '-' }, "-",
	  "sample slower", NULL, 0, 0 },
	{ REQUEST_DOWNLOAD, IN_LIST | IN_ANNOTATE, { 'D' }, "D",
	  "look again for the object's debug file, and ask debuginfod", NULL, 0, 0 },
	{ REQUEST_REDRAW, IN_ALL, { CONTROL('L') }, "Ctrl-L",
	  "redraw", NULL, 0, 0 },
	{ REQUEST_QUIT, IN_PROFILE | IN_HELP, { 'q', KEY_CODE_F10 }, "q F10",
	  "quit", "Quit", IN_PROFILE | IN_HELP, 0 },

	{ REQUEST_UP, IN_ALL, { KEY_CODE_UP }, NULL, NULL, NULL, 0, 0 },
	{ REQUEST_DOWN, IN_ALL, { KEY_CODE_DOWN }, NULL, NULL, NULL, 0, 0 },
	{ REQUEST_PAGE_UP, IN_ALL, { KEY_CODE_PAGE_UP }, NULL, NULL, NULL, 0, 0 },
	{ REQUEST_PAGE_DOWN, IN_ALL, { KEY_CODE_PAGE_DOWN, ' ' }, NULL, NULL, NULL, 0, 0 },
	{ REQUEST_HOME, IN_ALL, { KEY_CODE_HOME }, NULL, NULL, NULL, 0, 0 },
	{ REQUEST_END, IN_ALL, { KEY_CODE_END }, NULL, NULL, NULL, 0, 0 },
	{ REQUEST_WHEEL_UP, IN_ALL, { KEY_CODE_WHEEL_UP }, NULL, NULL, NULL, 0, 0 },
	{ REQUEST_WHEEL_DOWN, IN_ALL, { KEY_CODE_WHEEL_DOWN }, NULL, NULL, NULL, 0, 0 },
	{ REQUEST_NONE, 0, { 0 }, NULL, NULL, NULL, 0, 0 },
};
/* clang-format on */

enum request key_request(wint_t code, enum context context)
{
	for (const struct key *key = keys; key->request; key++)
		for (size_t i = 0; i < ARRAY_SIZE(key->codes) && key->contexts & context; i++)
			if (code && key->codes[i] == code)
				return key->request;
	return REQUEST_NONE;
}
