#include "profile/load.h"

#include <pthread.h>

#include "code/debug_file.h"
#include "code/jit_map.h"
#include "code/kernel.h"

/* Of an object whose file is let go, this much of the hottest code is kept. */
#define SAVED_CODE_LIMIT (256u << 10)
#define LARGE_FILE (32u << 20)
#define LONGEST_TURN 1 /* second */

static int compare_heat(const void *left, const void *right)
{
	const struct saved_code *a = left, *b = right;

	return COMPARE(b->heat, a->heat);
}

static void save_code(struct load *load)
{
	AUTO_CLOSE int fd = origin_open(load->place.origin);
	uint64_t room = SAVED_CODE_LIMIT;

	vec_sort(&load->code, compare_heat);
	vec_foreach(code, &load->code) {
		if (fd < 0 || code->size > room)
			continue;
		room -= code->size;
		code->bytes = xmalloc(code->size);
		if (!file_read_at(fd, code->bytes, code->size, code->offset))
			REPLACE(code->bytes, NULL);
	}
}

static bool has_debug_file(const struct place *place)
{
	AUTO_ELF_FILE struct elf_file *file = elf_file_create(origin_open(place->origin));
	AUTO_ELF_FILE struct elf_file *debug =
		file ? debug_file_search(file, place->origin, &(struct debug_search){ 0 }) : NULL;

	return debug && elf_file_section_typed(debug, SHT_SYMTAB).scn;
}

/* A large file takes several times the memory while it loads, so those take turns if they can. */
static struct contents *load_file(const struct place *place)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += LONGEST_TURN;

	bool has_turn =
		place->origin->id.size > LARGE_FILE && !pthread_mutex_timedlock(&turn, &deadline);
	struct contents *contents = contents_load(place->origin, place->debug_path);

	if (has_turn)
		pthread_mutex_unlock(&turn);
	return contents;
}

static void run(struct job *job)
{
	struct load *load = CONTAINER_OF(job, struct load, job);
	char *downloaded = NULL;

	if (load->download)
		load->error = download_debug_file(load->download, &load->progress, &downloaded);
	if (downloaded)
		REPLACE(load->place.debug_path, downloaded);
	switch (load->kind) {
	case LOAD_FILE:
		if (!load->only_with_debug_file || has_debug_file(&load->place))
			load->contents = load_file(&load->place);
		break;
	case LOAD_KERNEL:
		if (load->recorded)
			load->contents =
				recorded_kernel_load(load->recorded, load->place.debug_path);
		else if (!load->has_modules || load->modules != kernel_modules_fingerprint())
			load->contents = kernel_load(load->place.debug_path);
		break;
	case LOAD_JIT:
		load->changed = jit_map_refresh(load->map, load->place.origin);
		break;
	case LOAD_CODE:
		save_code(load);
		break;
	case LOAD_LINES:
		if (load->lines || !(load->error = lines_open(&load->place, &load->lines)))
			lines_look_up(load->lines, load->addresses.items, load->addresses.count,
				      load->inlines, &load->table);
		break;
	}
}

static void destroy(struct job *job)
{
	struct load *load = CONTAINER_OF(job, struct load, job);

	vec_foreach(code, &load->code)
		free(code->bytes);
	vec_deinit(&load->code);
	place_deinit(&load->place);
	vec_deinit(&load->addresses);
	lines_close(load->lines);
	line_table_deinit(&load->table);
	jit_map_destroy(load->map);
	recorded_kernel_destroy(load->recorded);
	contents_destroy(load->contents);
	error_destroy(load->error);
	free(load->download);
	free(load);
}

struct load *load_create(enum load_kind kind, struct object *object)
{
	struct load *load = NEW(struct load);

	load->job = (struct job){ .run = run, .destroy = destroy };
	load->kind = kind;
	load->object = object;
	load->waiting = object->naming.waiting.count;
	place_init(&load->place, object, object);
	return load;
}
