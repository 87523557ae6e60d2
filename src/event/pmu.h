/*
 * The machine's PMUs, as sysfs describes them. They are read once, on the main thread, and then
 * never change, so any thread may look at one. SYSFS_PATH, as in perf, names another sysfs.
 */
#pragma once

#include "base/error.h"

#define PMU_TEXT_SIZE 256

struct pmu {
	char *name;
	uint32_t type;
	bool is_core;
	bool is_uncore; /* it counts for a whole socket, and is opened on one CPU of each */
	int_vec cpus;	/* none where any CPU will do */
	const struct pmu *sibling; /* uncore_imc_1 after uncore_imc_0 */
};

typedef VEC(struct pmu *) pmu_vec;

struct pmu_alias {
	char name[PMU_TEXT_SIZE], terms[PMU_TEXT_SIZE], unit[16];
	double scale;
};

const char *pmu_sysfs(void);
/* Sorted by name. */
const pmu_vec *pmus_all(void);
/* Sorted by type. A hybrid CPU has several, and most VMs have none. */
const pmu_vec *pmus_core(void);
/* Makes the next call read sysfs again. No event may be left. */
void pmus_forget(void);

/* uncore_imc, or imc, means all of uncore_imc_N; if there are several, `*whole_family` is set. */
const struct pmu *pmu_find(const char *name, bool *whole_family);
/* The name without the number of its box. The caller frees it. */
char *pmu_family_name(const struct pmu *pmu);
/* A NULL PMU is on every CPU. */
bool pmu_is_on(const struct pmu *pmu, int cpu);

/* Reads one of its files, without the line end. */
bool pmu_read(const struct pmu *pmu, const char *file, char text[static PMU_TEXT_SIZE]);
/* Appends the names in its folder "events" or "format". */
void pmu_list(const struct pmu *pmu, const char *folder, string_vec *names);
bool pmu_find_alias(const struct pmu *pmu, const char *name, struct pmu_alias *alias);

bool pmu_has_term(const struct pmu *pmu, const char *term);
/* Puts the value in the term's bits of config, config1 or config2. */
struct error *pmu_set_term(const struct pmu *pmu, const char *term, uint64_t value,
			   uint64_t config[static 3]);
