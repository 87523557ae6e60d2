/* Why a row has no good name, and what would give it one. */
#pragma once

#include "task/space.h"

/* How to make the runtime in this address space write a map of its JIT code; or NULL. */
const char *advice_for_jit(const struct space *space);

/* For the reader: a sentence in clean text, or NULL if there is nothing to say. */
char *advice_for_function(const struct object *object, const struct function *function);
/* Whether a debug file could add names to it. */
bool advice_suggests_download(const struct object *object);
