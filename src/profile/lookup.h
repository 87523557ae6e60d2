/* From a location to its function, in symbols that have been loaded. */
#pragma once

#include "profile/naming.h"

/* `before` is the kernel's table from before its modules changed, or NULL. */
void name_location(struct naming *naming, struct location *location, const struct contents *before);
/* The same for many of one file. */
void name_in_file(struct object *object, struct location *const *locations, size_t count);
