#include "code/jit_map.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file_system.h"
#include "base/parse.h"
#include "base/text.h"
#include "code/symtab.h"

/* Of a longer file only the end is read. Its lines are the newest, so none of them is stale. */
#define READ_LIMIT (UINT64_C(256) << 20)
#define SYMBOL_LIMIT 2000000
/* A short line in the middle of a function costs a copy of that function's name. */
#define NAMES_LIMIT (256u << 20)
#define CHUNK_SIZE (128u << 10)
#define WITNESS_SIZE 256
/* A process's start is known to a tick, and a file's time to another. */
#define SLACK ((int64_t)(20 * MILLISECOND))

struct jit_map {
	void *tree; /* of disjoint symbols */
	size_t count, name_bytes;
	struct file_id id;
	uint64_t consumed;
	char witness[WITNESS_SIZE]; /* the bytes before `consumed`, to notice a rewrite */
	bool unfinished;	    /* the last line has no end yet */
	const char *problem;	    /* with what it holds */
	const char *refusal;	    /* to read it, at the latest look */
};

static int compare_ranges(const void *left, const void *right)
{
	const struct jit_symbol *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static void clear(struct jit_map *map)
{
	tdestroy(map->tree, free);
	*map = (struct jit_map){ 0 };
}

struct jit_map *jit_map_create(void)
{
	return NEW(struct jit_map);
}

void jit_map_destroy(struct jit_map *map)
{
	if (map)
		clear(map);
	free(map);
}

static struct jit_symbol *make_symbol(const struct jit_symbol *ranges, const char *name)
{
	size_t length = strnlen(name, SYMBOL_NAME_LIMIT);
	struct jit_symbol *symbol = xcalloc(1, sizeof(*symbol) + length + 1);

	*symbol = *ranges;
	memcpy(symbol->name, name, length);
	return symbol;
}

/* Returns the symbol that is in the way, or NULL. */
static struct jit_symbol *try_insert(struct jit_map *map, struct jit_symbol *symbol)
{
	struct jit_symbol *found =
		*(void **)alloc_check(tsearch(symbol, &map->tree, compare_ranges));

	if (found != symbol)
		return found;
	map->count++;
	map->name_bytes += strlen(symbol->name);
	return NULL;
}

static void insert(struct jit_map *map, struct jit_symbol *symbol)
{
	for (struct jit_symbol *old; (old = try_insert(map, symbol));) {
		if (old->start < symbol->start && old->end > symbol->end) {
			struct jit_symbol *rest = make_symbol(old, old->name);

			rest->start = symbol->end;
			old->end = symbol->start;
			try_insert(map, rest);
			continue;
		}
		tdelete(old, &map->tree, compare_ranges);
		map->count--;
		map->name_bytes -= strlen(old->name);
		free(old);
	}
}

static void add_line(struct jit_map *map, char *line)
{
	/* Some editors start a file with a byte order mark. */
	const char *name = text_trim(line + (text_starts_with(line, "\xef\xbb\xbf") ? 3 : 0));
	uint64_t start, size;

	if (!parse_hex_field(&name, &start) || !strchr(" \t", name[-1]) ||
	    !parse_hex_field(&name, &size) || !*name || !strchr(" \t", name[-1]) ||
	    start + size <= start)
		return;
	insert(map, make_symbol(&(struct jit_symbol){ start, start + size, start, size }, name));
}

static bool is_too_large(const struct jit_map *map)
{
	return map->count > SYMBOL_LIMIT || map->name_bytes > NAMES_LIMIT;
}

/* Reads whole lines from `consumed` on. With `skipping`, the first is only the end of one. */
static void read_lines(struct jit_map *map, int fd, bool skipping, bool settled)
{
	AUTO_FREE char *chunk = xmalloc(CHUNK_SIZE + 1);

	map->unfinished = false;
	while (map->consumed < map->id.size && !is_too_large(map)) {
		size_t size = MIN(CHUNK_SIZE, map->id.size - map->consumed);
		char *line = chunk;

		if (!file_read_at(fd, chunk, size, map->consumed))
			return;
		chunk[size] = '\0';
		for (char *at = chunk; (at = memchr(at, '\r', (size_t)(chunk + size - at)));)
			*at = '\n';
		for (char *end; (end = memchr(line, '\n', (size_t)(chunk + size - line)));) {
			*end = '\0';
			if (!skipping)
				add_line(map, line);
			skipping = false;
			line = end + 1;
		}
		map->consumed += (size_t)(line - chunk);
		if (line > chunk)
			continue;
		/* No line ends here: it is still being written, or it is longer than a chunk. */
		map->unfinished = size < CHUNK_SIZE && !settled;
		if (!skipping && !map->unfinished)
			add_line(map, line);
		if (size < CHUNK_SIZE)
			return;
		skipping = true;
		map->consumed += size;
	}
}

static bool read_witness(const struct jit_map *map, int fd, char witness[WITNESS_SIZE])
{
	size_t size = MIN(WITNESS_SIZE, map->consumed);

	memset(witness, 0, WITNESS_SIZE);
	return file_read_at(fd, witness, size, map->consumed - size);
}

static bool has_only_grown(const struct jit_map *map, int fd, const struct file_id *id)
{
	char witness[WITNESS_SIZE];

	return id->device == map->id.device && id->inode == map->id.inode &&
	       id->size > map->id.size && read_witness(map, fd, witness) &&
	       memcmp(witness, map->witness, WITNESS_SIZE) == 0;
}

/* What the file has so far gives no names, even if more is added to it. */
static void pass_over(struct jit_map *map, int fd, const struct file_id *id)
{
	clear(map);
	map->id = *id;
	map->consumed = id->size;
	read_witness(map, fd, map->witness);
}

bool jit_map_read(struct jit_map *map, int fd)
{
	struct file_info info;

	if (!file_inspect(fd, &info))
		return false;

	bool same = file_id_equal(&info.id, &map->id);

	if (same && !map->unfinished)
		return false;
	if (!same &&
	    (!has_only_grown(map, fd, &info.id) || info.id.size - map->consumed > READ_LIMIT))
		clear(map);
	map->id = info.id;

	bool skipping = info.id.size - map->consumed > READ_LIMIT;

	if (skipping)
		map->consumed = info.id.size - READ_LIMIT;
	read_lines(map, fd, skipping,
		   info.id.modified < clock_to_calendar(clock_now() - SECOND / 2));
	if (is_too_large(map)) {
		pass_over(map, fd, &info.id);
		map->problem = "has over 2,000,000 functions, or 256 MiB of names";
	}
	read_witness(map, fd, map->witness);
	return true;
}

static int find_map(const struct origin *origin, pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	return file_find(origin->access.root, path, O_NOFOLLOW);
}

static const char *check_owner(const struct origin *origin, int found, struct file_info *info)
{
	if (!file_inspect(found, info))
		return "is not a regular file";
	if (info->owner != origin->uid && info->owner != 0)
		return "belongs to another user";
	/* A hard link to one of root's files must not show its lines to anyone. */
	return info->links > 1 ? "has another name as well" : NULL;
}

/* Anyone can set a file's time of modification, but not its time of change. */
static bool is_older(const struct file_info *info, int64_t started)
{
	return MIN(info->id.modified, info->id.changed) < started - SLACK;
}

/* A fork has its parent's code, which that map describes only if it has not changed since. */
static int find_inherited(const struct origin *origin)
{
	AUTO_CLOSE int found = origin->forked_from ? find_map(origin, origin->forked_from) : -1;
	struct file_info info;

	if (found < 0 || check_owner(origin, found, &info) ||
	    is_older(&info, origin->parent_started) || info.id.modified > origin->started + SLACK)
		return -1;
	return TAKE_FD(found);
}

bool jit_map_refresh(struct jit_map *map, const struct origin *origin)
{
	AUTO_CLOSE int own = find_map(origin, origin->inner_pid);
	AUTO_CLOSE int inherited = own < 0 ? find_inherited(origin) : -1;
	struct file_info info;

	map->refusal = own < 0 ? NULL : check_owner(origin, own, &info);
	if (map->refusal || (own < 0 && inherited < 0))
		return false;

	AUTO_CLOSE int fd = file_open_found(own >= 0 ? own : inherited);

	if (own >= 0 && is_older(&info, origin->started)) {
		/* Some runtimes append to the map that they find. */
		if (!map->count)
			pass_over(map, fd, &info.id);
		map->refusal = "was left by an earlier process";
	} else if (fd < 0) {
		map->refusal = errno == ETIMEDOUT
				       ? FILE_SILENT
				       : WITH_PRIVILEGE_REMEDY("may not be read; ", "DAC_OVERRIDE");
	}
	return !map->refusal && jit_map_read(map, fd);
}

const char *jit_map_problem(const struct jit_map *map)
{
	return map->refusal ? map->refusal : map->problem;
}

bool jit_map_is_empty(const struct jit_map *map)
{
	return !map->count;
}

const struct jit_symbol *jit_map_find(const struct jit_map *map, uint64_t address)
{
	void **node = tfind(&(struct jit_symbol){ .start = address, .end = address + 1 },
			    &map->tree, compare_ranges);

	return node ? *node : NULL;
}
