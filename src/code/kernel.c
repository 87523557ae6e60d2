#include "code/kernel.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/hash.h"
#include "base/text.h"
#include "code/debug_file.h"

void kernel_list_modules(module_vec *modules)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/modules", "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	/* "name size users dependents state address" */
	while (file && getline(&line, &capacity, file) > 0) {
		const char *address = strstr(line, " 0x");
		int length = (int)strcspn(line, " ");
		struct kernel_module module = { .range.start =
							address ? strtoull(address, NULL, 0) : 0 };

		module.range.end = module.range.start + strtoull(line + length, NULL, 10);
		snprintf(module.name, sizeof(module.name), "[%.*s]", length, line);
		vec_push(modules, module);
	}
}

uint64_t kernel_modules_fingerprint(void)
{
	module_vec modules = { 0 };
	uint64_t fingerprint = 0;

	kernel_list_modules(&modules);
	vec_foreach(module, &modules)
		fingerprint = hash_string(hash_mix(fingerprint, module->range.start), module->name);
	vec_deinit(&modules);
	return fingerprint;
}

bool kernel_is_settled(const struct contents *kernel, uint64_t address)
{
	return kernel && (kernel->problem || kernel->kernel.is.recorded ||
			  range_has(kernel->kernel.core, address));
}

void kernel_list_files(const char *release, const char *build_id, string_vec *paths)
{
	/* Before and after the kernel's release. */
	static const char *const usual[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		vec_push(paths, xasprintf("%s%s%s", usual[i][0], release, usual[i][1]));
	vec_push(paths, debug_file_path(build_id));
}

char *kernel_build_id(void)
{
	char notes[4096];
	ssize_t size = file_read(notes, sizeof(notes), "/sys/kernel/notes");
	struct cursor cursor = cursor_over(notes, (size_t)MAX(size, 0));

	while (cursor_left(&cursor)) {
		uint64_t name_size = cursor_u32(&cursor);
		uint64_t id_size = cursor_u32(&cursor);
		uint32_t type = cursor_u32(&cursor);
		const char *name = cursor_take(&cursor, (name_size + 3) / 4 * 4);
		const void *id = cursor_take(&cursor, (id_size + 3) / 4 * 4);

		if (name && id && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name, "GNU", 4))
			return text_hex(id, id_size);
	}
	return NULL;
}

struct error *kernel_check_vmlinux(const char *path, const char *which, const char *build_id)
{
	int fd = file_open(&FILE_ACCESS_OWN, path, 0);

	if (fd < 0)
		return error_create("cannot read %s: %s", path,
				    errno == EBADFD ? "not a regular file" : strerror(errno));

	AUTO_ELF_FILE struct elf_file *file = elf_file_create(fd);

	if (!file || !elf_file_section_typed(file, SHT_SYMTAB).scn)
		return error_create(
			"%s is not an ELF file with symbols; -k needs vmlinux, from the "
			"kernel's debug package, and not vmlinuz",
			path);
	if (build_id && !elf_file_has_build_id(file, build_id))
		return error_create("%s is not the %s kernel, whose build id is %s", path, which,
				    build_id);
	return NULL;
}

bool kernel_is_idle_function(const struct contents *kernel, uint64_t start, const char *name)
{
	/* The loop itself, and the places where it turns interrupts back on. */
	static const char *const patterns[] = {
		"do_idle",	    "cpu_startup_entry", "default_idle*",
		"arch_cpu_idle*",   "cpu_do_idle",	 "*_safe_halt",
		"cpuidle_*",	    "call_cpuidle*",	 "poll_idle",
		"cpu_idle_poll*",   "mwait_idle*",	 "intel_idle*",
		"acpi_idle_*",	    "*_cstate_enter",	 "io_idle",
		"amd_e400_idle",    "psci_*_idle_*",	 "xen_hypercall_sched_op",
		"tick_nohz_idle_*",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return range_has(kernel->kernel.idle, start);
}
