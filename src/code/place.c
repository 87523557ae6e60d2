#include "code/place.h"

#include <errno.h>
#include <sys/utsname.h>

#include "base/file_system.h"
#include "code/debug_file.h"
#include "code/kernel.h"

#define GONE "has been deleted or replaced"

static char *copy_or_null(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

void place_init(struct place *place, const struct object *object, const struct object *kernel)
{
	const struct contents *contents =
		(object->in_kernel ? kernel : object_named_by(object))->contents;

	*place = (struct place){
		.kind = object->in_kernel && object->kind != OBJECT_NOWHERE ? OBJECT_KERNEL
									    : object->kind,
		.machine = contents ? contents->machine : HOST_MACHINE,
		.origin = object_copy_origin(object),
	};
	if (!contents)
		return;
	place->build_id = copy_or_null(contents->build_id);
	place->debug_path = copy_or_null(contents->debug_path);
	place->kernel_core = contents->kernel.core;
	place->kernel_is = contents->kernel.is;
}

void place_copy(struct place *copy, const struct place *place)
{
	*copy = *place;
	copy->origin = place->origin ? origin_copy(place->origin) : NULL;
	copy->build_id = copy_or_null(place->build_id);
	copy->debug_path = copy_or_null(place->debug_path);
}

void place_deinit(struct place *place)
{
	origin_destroy(place->origin);
	free(place->build_id);
	free(place->debug_path);
}

static struct elf_file *open_vmlinux(const struct place *place, uint64_t *slide)
{
	struct elf_file *file = NULL;
	string_vec paths = { 0 };
	struct utsname system;

	if (!place->build_id || !place->kernel_core.start || uname(&system) < 0)
		return NULL;
	if (place->debug_path)
		vec_push(&paths, xstrdup(place->debug_path));
	kernel_list_files(system.release, place->build_id, &paths);
	vec_foreach(path, &paths)
		if (!file)
			file = debug_file_open(&FILE_ACCESS_OWN, *path, place->build_id);
	string_vec_deinit(&paths);
	if (file)
		*slide = kernel_slide(file, place->kernel_core);
	return file;
}

static bool read_at_address(const struct elf_file *file, uint64_t address, void *buffer,
			    size_t size)
{
	segment_vec segments = { 0 };
	uint64_t offset;

	elf_file_segments(file, &segments);

	bool done = segments_to_offset(&segments, address, &offset) &&
		    file_read_at(file->fd, buffer, size, offset);

	vec_deinit(&segments);
	return done;
}

/* The kernel patches itself at boot, so its memory is better than its file. */
static struct error *read_kernel_code(const struct place *place, uint64_t address, void *buffer,
				      size_t size)
{
	/* A module or a BPF program of a recording may have made way for another. */
	bool is_here = !place->kernel_is.recorded ||
		       (!place->kernel_is.elsewhere && range_has(place->kernel_core, address));
	int fd = is_here ? file_open(&FILE_ACCESS_OWN, "/proc/kcore", 0) : -1;
	const char *why = fd >= 0	    ? "/proc/kcore does not hold it"
			  : !is_here	    ? "a recording does not hold the kernel's code"
			  : errno == ENOENT ? "this kernel has no /proc/kcore"
					    : "/proc/kcore needs root and no lockdown";
	AUTO_ELF_FILE struct elf_file *memory = elf_file_create(fd);
	uint64_t slide;

	if (memory && read_at_address(memory, address - place->kernel_is.moved, buffer, size))
		return NULL;
	if (!range_has(place->kernel_core, address))
		return error_create("%s", why);

	AUTO_ELF_FILE struct elf_file *vmlinux = open_vmlinux(place, &slide);

	if (vmlinux && elf_file_section_named(vmlinux, ".text").scn &&
	    read_at_address(vmlinux, address - slide, buffer, size))
		return NULL;
	return error_create("%s; give its vmlinux with -k", why);
}

static struct error *open_file(const struct place *place, int *fd)
{
	*fd = place->origin ? origin_open(place->origin) : -1;
	return *fd >= 0 ? NULL
			: error_create("the file %s",
				       place->origin && errno == ETIMEDOUT ? FILE_SILENT : GONE);
}

struct error *place_read_code(const struct place *place, uint64_t offset, void *buffer, size_t size)
{
	if (place->kind == OBJECT_KERNEL)
		return read_kernel_code(place, offset, buffer, size);
	if (place->kind == OBJECT_JIT) {
		if (origin_read_memory(place->origin, buffer, size, offset))
			return NULL;
		return error_create(
			place->origin->pid && errno == EPERM
				? WITH_PRIVILEGE_REMEDY("the process's memory may not be read; ",
							"SYS_PTRACE")
				: "JIT code is only in memory, and that is gone");
	}

	AUTO_CLOSE int fd = -1;

	TRY(open_file(place, &fd));
	return file_read_at(fd, buffer, size, offset) ? NULL : error_create("the file " GONE);
}

struct error *place_open_debug(const struct place *place, struct elf_file **found, uint64_t *slide)
{
	*slide = 0;
	if (place->kind == OBJECT_JIT)
		return error_create("JIT code has no line information");
	if (place->kind == OBJECT_KERNEL) {
		*found = open_vmlinux(place, slide);
		return *found ? NULL
			      : error_create("install the kernel's debug package, or give vmlinux "
					     "with -k");
	}

	int fd;

	TRY(open_file(place, &fd));

	AUTO_ELF_FILE struct elf_file *file = elf_file_create(fd);

	if (!file)
		return error_create("the file " GONE);

	AUTO_FREE char *refusal = NULL;
	struct debug_search search = { .known_path = place->debug_path, .refusal = &refusal };

	*found = elf_file_has_dwarf(file) ? TAKE(file)
					  : debug_file_search(file, place->origin, &search);
	if (*found)
		return NULL;
	if (refusal)
		return error_create("%s; install this build's debug file", refusal);
	return error_create(place->origin->path[0] == '['
				    ? "install the kernel's debug package"
				    : "build with -g, or install the debug package");
}
