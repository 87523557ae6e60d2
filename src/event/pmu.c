#include "event/pmu.h"

#include <ctype.h>
#include <dirent.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"

#define DEVICES "%s/bus/event_source/devices"

static pmu_vec all, cores;
static bool known;

const char *pmu_sysfs(void)
{
	const char *path = secure_getenv("SYSFS_PATH");

	return path && *path ? path : "/sys";
}

bool pmu_read(const struct pmu *pmu, const char *file, char text[static PMU_TEXT_SIZE])
{
	bool found =
		file_read(text, PMU_TEXT_SIZE, DEVICES "/%s/%s", pmu_sysfs(), pmu->name, file) >= 0;

	text[strcspn(text, "\n")] = '\0';
	return found;
}

/* Leaves out the files that describe an event, such as its .scale. */
static int is_name(const struct dirent *entry)
{
	static const char *const endings[] = { ".scale", ".unit", ".per-pkg", ".snapshot" };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (text_ends_with(entry->d_name, endings[i]))
			return false;
	return entry->d_name[0] != '.';
}

static void list_folder(const char *path, string_vec *names)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_name, versionsort);

	for (int i = 0; i < count; i++) {
		vec_push(names, xstrdup(entries[i]->d_name));
		free(entries[i]);
	}
}

void pmu_list(const struct pmu *pmu, const char *folder, string_vec *names)
{
	AUTO_FREE char *path = xasprintf(DEVICES "/%s/%s", pmu_sysfs(), pmu->name, folder);

	list_folder(path, names);
}

char *pmu_family_name(const struct pmu *pmu)
{
	const char *number = strrchr(pmu->name, '_');
	bool is_box = !pmu->is_core && number && number[1] &&
		      !number[1 + strspn(number + 1, "0123456789")];

	return is_box ? xstrndup(pmu->name, (size_t)(number - pmu->name)) : xstrdup(pmu->name);
}

static bool read_cpus(struct pmu *pmu, const char *file)
{
	char text[4096];

	if (file_read(text, sizeof(text), DEVICES "/%s/%s", pmu_sysfs(), pmu->name, file) < 0)
		return false;
	parse_cpu_list(text, &pmu->cpus);
	return true;
}

static void add_pmu(const char *name)
{
	struct pmu *pmu = NEW(struct pmu);
	char type[PMU_TEXT_SIZE];

	pmu->name = xstrdup(name);
	pmu_read(pmu, "type", type);
	pmu->type = (uint32_t)strtoul(type, NULL, 10);
	/* A kind of core that is all offline has an empty list. */
	pmu->is_core = strcmp(name, "cpu") == 0 || strcmp(name, "cpum_cf") == 0 ||
		       (read_cpus(pmu, "cpus") && pmu->cpus.count);
	/* These list the CPUs that have them, and can follow a task. */
	if (!pmu->is_core && !text_starts_with(name, "ibs_") && !text_starts_with(name, "arm_spe"))
		pmu->is_uncore = read_cpus(pmu, "cpumask");

	AUTO_FREE char *family = pmu_family_name(pmu);
	AUTO_FREE char *before = all.count ? pmu_family_name(vec_last(&all)) : NULL;

	if (before && strcmp(before, family) == 0)
		vec_last(&all)->sibling = pmu;
	vec_push(&all, pmu);
	if (pmu->is_core)
		vec_push(&cores, pmu);
}

static int compare_types(const void *left, const void *right)
{
	const struct pmu *a = *(struct pmu *const *)left, *b = *(struct pmu *const *)right;

	return COMPARE(a->type, b->type);
}

const pmu_vec *pmus_all(void)
{
	if (TAKE_OR(known, true))
		return &all;

	AUTO_FREE char *path = xasprintf(DEVICES, pmu_sysfs());
	string_vec names = { 0 };

	list_folder(path, &names);
	vec_foreach(name, &names)
		add_pmu(*name);
	string_vec_deinit(&names);
	/* Intel's performance cores have the lowest type. */
	vec_sort(&cores, compare_types);
	/* The list has only the CPUs that are online now. */
	if (cores.count == 1)
		vec_deinit(&cores.items[0]->cpus);
	return &all;
}

const pmu_vec *pmus_core(void)
{
	pmus_all();
	return &cores;
}

void pmus_forget(void)
{
	vec_foreach(pmu, &all) {
		vec_deinit(&(*pmu)->cpus);
		free((*pmu)->name);
		free(*pmu);
	}
	vec_deinit(&all);
	vec_deinit(&cores);
	known = false;
}

const struct pmu *pmu_find(const char *name, bool *whole_family)
{
	*whole_family = false;
	vec_foreach(pmu, pmus_all())
		if (strcasecmp((*pmu)->name, name) == 0)
			return *pmu;
	vec_foreach(pmu, &all) {
		AUTO_FREE char *family = pmu_family_name(*pmu);

		if (strcasecmp(family, name) == 0 ||
		    (text_starts_with(family, "uncore_") &&
		     strcasecmp(family + strlen("uncore_"), name) == 0)) {
			*whole_family = (*pmu)->sibling;
			return *pmu;
		}
	}
	return NULL;
}

bool pmu_is_on(const struct pmu *pmu, int cpu)
{
	if (!pmu || !pmu->cpus.count)
		return true;

	size_t at = vec_bisect(other, &pmu->cpus, *other < cpu);

	return at < pmu->cpus.count && pmu->cpus.items[at] == cpu;
}

/* Reads the file of that name, in any letter case, and gives its real name. */
static bool read_named(const struct pmu *pmu, const char *folder, const char *name,
		       char real[static PMU_TEXT_SIZE], char text[static PMU_TEXT_SIZE])
{
	string_vec names = { 0 };
	bool found = false;

	pmu_list(pmu, folder, &names);
	vec_foreach(other, &names) {
		if (found || strcasecmp(*other, name) != 0)
			continue;

		AUTO_FREE char *file = xasprintf("%s/%s", folder, *other);

		snprintf(real, PMU_TEXT_SIZE, "%s", *other);
		found = pmu_read(pmu, file, text);
	}
	string_vec_deinit(&names);
	return found;
}

bool pmu_find_alias(const struct pmu *pmu, const char *name, struct pmu_alias *alias)
{
	char text[PMU_TEXT_SIZE];

	if (!read_named(pmu, "events", name, alias->name, alias->terms))
		return false;

	AUTO_FREE char *scale = xasprintf("events/%s.scale", alias->name);
	AUTO_FREE char *unit = xasprintf("events/%s.unit", alias->name);

	alias->scale = pmu_read(pmu, scale, text) ? strtod(text, NULL) : 1;
	pmu_read(pmu, unit, text);
	snprintf(alias->unit, sizeof(alias->unit), "%.15s", text);
	return true;
}

static bool read_format(const struct pmu *pmu, const char *term, char text[static PMU_TEXT_SIZE])
{
	char real[PMU_TEXT_SIZE];

	if (strcasecmp(term, "config") != 0 && strcasecmp(term, "config1") != 0 &&
	    strcasecmp(term, "config2") != 0)
		return read_named(pmu, "format", term, real, text);
	snprintf(text, PMU_TEXT_SIZE, "%s:0-63", term);
	return true;
}

bool pmu_has_term(const struct pmu *pmu, const char *term)
{
	char format[PMU_TEXT_SIZE];

	return read_format(pmu, term, format);
}

struct error *pmu_set_term(const struct pmu *pmu, const char *term, uint64_t value,
			   uint64_t config[static 3])
{
	char format[PMU_TEXT_SIZE] = "";
	const char *colon = read_format(pmu, term, format) ? strchr(format, ':') : NULL;
	size_t word = colon && colon > format && isdigit(colon[-1]) ? (size_t)(colon[-1] - '0') : 0;
	int_vec bits = { 0 };
	uint64_t left = value;

	/* Bits are listed as CPUs are. */
	if (!colon || word > 2 || !parse_cpu_list(colon + 1, &bits) || vec_last(&bits) > 63) {
		vec_deinit(&bits);
		return error_create("the term %s of %s is in '%s', which symtop cannot set", term,
				    pmu->name, format);
	}
	vec_foreach(bit, &bits) {
		config[word] = (config[word] & ~(UINT64_C(1) << *bit)) | (left & 1) << *bit;
		left >>= 1;
	}

	size_t width = bits.count;

	vec_deinit(&bits);
	return left ? error_usage("%s=%#" PRIx64 " is too large; %s has %zu bit%s for it", term,
				  value, pmu->name, width, width == 1 ? "" : "s")
		    : NULL;
}
