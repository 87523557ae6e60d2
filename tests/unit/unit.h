/* cmocka, the seeded random numbers of the property tests, and made-up machines. */
#pragma once

#include <ftw.h>
#include <setjmp.h>
#include <spawn.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/hash.h"
#include "event/pmu.h"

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

static inline int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
			       __attribute__((unused)) int kind,
			       __attribute__((unused)) struct FTW *walk)
{
	return remove(path);
}

static inline char *machines_folder(void);

static inline void remove_machines(void)
{
	nftw(machines_folder(), remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static inline char *machines_folder(void)
{
	static char folder[4096];

	if (!*folder) {
		const char *parent = getenv("TMPDIR");

		snprintf(folder, sizeof(folder), "%s/symtop-sysfs-XXXXXX",
			 parent ? parent : "/tmp");
		assert_non_null(mkdtemp(folder));
		atexit(remove_machines);
	}
	return folder;
}

/* From now on, the PMUs are those of this machine of sysfs.sh. No event may be left. */
static inline void use_machine(const char *name)
{
	const char *source = getenv("srcdir");
	AUTO_FREE char *script = xasprintf("%s/tests/sysfs.sh", source ? source : ".");
	AUTO_FREE char *folder = xasprintf("%s/%s", machines_folder(), name);
	const char *arguments[] = { "sh", script, folder, name, NULL };
	int status = 0;
	pid_t child;

	if (access(folder, F_OK) != 0) {
		assert_int_equal(posix_spawnp(&child, "sh", NULL, NULL,
					      (char **)(uintptr_t)arguments, environ),
				 0);
		waitpid(child, &status, 0);
	}
	assert_int_equal(status, 0);
	setenv("SYSFS_PATH", folder, 1);
	/* This makes libpfm4 encode for any CPU that it knows, not only for this one. */
	setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
	pmus_forget();
}
