/* C++ and Rust symbols as their programmers wrote them. */
#pragma once

#include "base/alloc.h"

/* Clean text, also for a name that is not mangled. `full` adds parameter types. */
RETURNS_NONNULL char *demangle(const char *name, bool full);
