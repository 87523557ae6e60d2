/*
 * Libraries that are loaded when first used. Linking them would cost every run their start-up
 * time and several MiB of relocated tables, for features that most runs never touch.
 */
#pragma once

#include "base/error.h"

struct library_function {
	const char *name;
	void *pointer; /* the address of a function pointer */
};

/* Declares a member of a struct of function pointers, and lists it for library_load(). */
#define LIBRARY_POINTER(function) __typeof__(function) *function
#define LIBRARY_FUNCTION(table, function)                                                          \
	{                                                                                          \
#function, &(table).function                                                       \
	}

/* `functions` ends with a NULL name. `package` is what the error tells the user to install. */
struct error *library_load(const char *soname, const char *package,
			   const struct library_function *functions);
