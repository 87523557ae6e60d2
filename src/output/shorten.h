/* Long names made to fit, by leaving out what says least. The caller frees the results. */
#pragma once

#include "base/alloc.h"

/*
 * A C++ or Rust name with less in it, until it fits `width` columns or nothing more can go: first
 * template arguments and parameters, the innermost first, and then, with `scopes`, leading scopes.
 */
RETURNS_NONNULL char *name_shorten(const char *name, int width, bool scopes);
/* The name alone, without its scopes and arguments. */
RETURNS_NONNULL char *name_unqualified(const char *name);
