/* From a location to its function, in symbols that have been loaded. Private to naming.c. */
#pragma once

#include "profile/naming.h"

/* Its twin, or else itself. */
struct object *object_named_by(struct object *object);
/* `before` is the kernel's table from before its modules changed, or NULL. */
void name_location(struct naming *naming, struct location *location, const struct contents *before);
