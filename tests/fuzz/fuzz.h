/* What libFuzzer calls, and the input as the file that a parser would be given. */
#pragma once

#include <assert.h>

#include "origin_for_path.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Reads every byte, so that AddressSanitizer sees a pointer that leads astray. */
static inline void fuzz_touch(const void *bytes, size_t size)
{
	if (bytes)
		free(xcopy(bytes, size));
}

/* The caller frees it. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
	return xstrndup((const char *)data, size);
}
