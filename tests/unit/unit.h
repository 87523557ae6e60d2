/* cmocka, and the seeded random numbers of the property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define RUN_TESTS(...)                                                                             \
	int main(void)                                                                             \
	{                                                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };                                 \
		return cmocka_run_group_tests(tests, NULL, NULL);                                  \
	}

/* Compares a string that the expression allocates. */
#define assert_made(expression, expected)                                                          \
	do {                                                                                       \
		AUTO_FREE char *made_ = (expression);                                              \
		assert_non_null(made_);                                                            \
		assert_string_equal(made_, expected);                                              \
	} while (0)

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	return hash_mix(0x5eed, ++*seed) % limit;
}
