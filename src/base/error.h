/*
 * Errors are values. A function that can fail returns NULL or an error that the caller owns. The
 * message is one line for the user: the cause, then the remedy.
 */
#pragma once

#include <unistd.h>

#include "base/alloc.h"

struct error {
	char *message;
	bool usage; /* the command line is wrong, whatever machine it is run on */
};

RETURNS_NONNULL PRINTF_LIKE(1, 2) struct error *error_create(const char *format, ...);
RETURNS_NONNULL PRINTF_LIKE(1, 2) struct error *error_usage(const char *format, ...);
void error_destroy(struct error *error);
void cleanup_error(struct error **variable);

/*
 * A constant string: `before`, and then how to get the privilege that the capability stands for.
 * Root lacks one only where it is confined, and there sudo is no help.
 */
#define WITH_PRIVILEGE_REMEDY(before, capability)                                                  \
	(geteuid() ? before "run symtop with sudo"                                                 \
		   : before                                                                        \
		 "run symtop as the host's root, or give the container --cap-add " capability)

#define AUTO_ERROR __attribute__((cleanup(cleanup_error)))

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *error_ = (call);                                                     \
		if (error_)                                                                        \
			return error_;                                                             \
	} while (0)
