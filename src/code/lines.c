#include "code/lines.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <limits.h>

#include "base/text.h"
#include "code/debug_file.h"
#include "code/demangle.h"
#include "code/dwarf_image.h"

#define DEEPEST_SCOPE 256

struct unit_range {
	struct range range;
	Dwarf_Off unit;
};

struct lines {
	struct dwarf_image main,
		shared; /* dwz moves what several files have in common to another */
	uint64_t slide;
	VEC(struct unit_range) units; /* made only if .debug_aranges lacks an address */
	bool indexed;
};

struct walk {
	struct line_table *table;
	VEC(const uint64_t) addresses;
	uint32_t *call_of; /* for each of those */
	uint64_t slide;
	Dwarf_Files *files;
	const char *directory;
};

/* Left to itself, libdw would open whatever path the file names, as root, and might block. */
static struct error *open_shared(struct lines *lines, const struct place *place)
{
	const struct file_access *access =
		place->origin ? &place->origin->access : &FILE_ACCESS_OWN;
	const char *path;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(lines->main.dwarf, &path, &id);

	if (size <= 0)
		return NULL;

	AUTO_FREE char *build_id = text_hex(id, (size_t)CLAMP(size, 1, 64));
	AUTO_FREE char *by_id = debug_file_path(build_id);
	/* A relative path starts from the debug file, which is usually in the .dwz directory's
	 * tree. */
	const char *tail = strstr(path, ".dwz/");
	AUTO_FREE char *by_tail = xasprintf("/usr/lib/debug/%s", tail ? tail : "");
	const char *const candidates[] = { path, by_id, by_tail };
	AUTO_ELF_FILE struct elf_file *file = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(candidates) && !file; i++)
		for (struct file_access view = *access;
		     !(file = debug_file_open(&view, candidates[i], build_id)) &&
		     file_access_step_out(&view);)
			continue;
	/* Nor may that file name yet another. */
	if (file && dwarf_image_init(&lines->shared, file) &&
	    dwelf_dwarf_gnu_debugaltlink(lines->shared.dwarf, &(const char *){ 0 }, &id) <= 0) {
		dwarf_setalt(lines->main.dwarf, lines->shared.dwarf);
		return NULL;
	}

	AUTO_FREE char *clean = text_clean(path);

	return error_create("the debug information needs %s", clean);
}

struct error *lines_open(const struct place *place, struct lines **opened)
{
	AUTO_ELF_FILE struct elf_file *file = NULL;
	struct lines *lines = NEW(struct lines);
	struct error *error = place_open_debug(place, &file, &lines->slide);

	if (!error && !elf_file_has_dwarf(file))
		error = error_create("its debug file has symbols only; build with -g");
	if (!error && !dwarf_image_init(&lines->main, file))
		error = error_create(
			"its debug information is damaged, too large, or packed with zstd");
	if (!error)
		error = open_shared(lines, place);
	if (error)
		lines_close(TAKE(lines));
	*opened = lines;
	return error;
}

void lines_close(struct lines *lines)
{
	if (!lines)
		return;
	dwarf_image_deinit(&lines->main);
	dwarf_image_deinit(&lines->shared);
	vec_deinit(&lines->units);
	free(lines);
}

static int compare_units(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return COMPARE(a->range.start, b->range.start);
}

static void index_units(struct lines *lines)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	lines->indexed = true;
	/* Asking for the split unit as well would make libdw open the .dwo file that is named. */
	while (dwarf_get_units(lines->main.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
		Dwarf_Addr base, start, end;

		/* The linker moves the ranges of functions that it has dropped to address 0. */
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
			if (start > 1 && end > start)
				vec_push(&lines->units, { { start, end }, dwarf_dieoffset(&die) });
	}
	vec_sort(&lines->units, compare_units);
}

/* clang writes no .debug_aranges by default. */
static bool find_unit(struct lines *lines, uint64_t address, Dwarf_Die *unit)
{
	if (!lines->indexed && dwarf_addrdie(lines->main.dwarf, address, unit))
		return true;
	if (!lines->indexed)
		index_units(lines);

	size_t after = vec_bisect(entry, &lines->units, entry->range.start <= address);

	return after && range_has(lines->units.items[after - 1].range, address) &&
	       dwarf_offdie(lines->main.dwarf, lines->units.items[after - 1].unit, unit);
}

static const char *directory_of(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
}

static struct source_position make_position(struct line_table *table, const char *directory,
					    const char *path, uint64_t line)
{
	if (!path || !line || line > UINT32_MAX || strnlen(path, PATH_MAX) == PATH_MAX ||
	    (directory && strnlen(directory, PATH_MAX) == PATH_MAX))
		return (struct source_position){ 0 };

	/* libdw has put the directory in front already where the unit's own is relative. */
	bool whole = *path == '/' || !directory || text_starts_with(path, directory);
	uint64_t key = hash_string(whole ? 0 : hash_string(0, directory), path);
	size_t index = hash_get_index(&table->file_index, key);

	if (index == HASH_NO_INDEX) {
		AUTO_FREE char *full = whole ? xstrdup(path) : xasprintf("%s/%s", directory, path);

		index = hash_get_index(&table->file_index, hash_string(0, full));
		if (index == HASH_NO_INDEX) {
			index = table->files.count;
			hash_set_index(&table->file_index, hash_string(0, full), index);
			vec_push(&table->files, TAKE(full));
		}
		hash_set_index(&table->file_index, key, index);
	}
	return (struct source_position){ (uint32_t)index, (uint32_t)line };
}

static char *name_of(Dwarf_Die *die)
{
	static const unsigned attributes[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name,
					       DW_AT_name };
	Dwarf_Attribute attribute;

	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(die, attributes[i], &attribute));

		/* In C, a linkage name is an alias such as __GI_strlen. */
		if (name && (attributes[i] == DW_AT_name || text_starts_with(name, "_Z") ||
			     text_starts_with(name, "_R"))) {
			AUTO_FREE char *cut = xstrndup(name, SYMBOL_NAME_LIMIT);

			return demangle(cut, false);
		}
	}
	return xstrdup("(unnamed)");
}

static uint32_t add_call(struct walk *walk, Dwarf_Die *die, uint32_t parent)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file = 0, line = 0;

	dwarf_formudata(dwarf_attr(die, DW_AT_call_file, &attribute), &file);
	dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &line);
	vec_push(&walk->table->calls,
		 { name_of(die), parent,
		   make_position(walk->table, walk->directory,
				 dwarf_filesrc(walk->files, file, NULL, NULL), line) });
	return (uint32_t)walk->table->calls.count - 1;
}

/* Notes the inlined call on each of the addresses that it holds. Returns whether there is any. */
static bool visit_call(struct walk *walk, Dwarf_Die *die, uint32_t *call)
{
	bool any = false;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		size_t i = vec_bisect(address, &walk->addresses, *address - walk->slide < start);

		for (; start > 1 && i < walk->addresses.count &&
		       walk->addresses.items[i] - walk->slide < end;
		     i++) {
			if (!any)
				*call = add_call(walk, die, *call);
			any = true;
			walk->call_of[i] = *call;
		}
	}
	return any;
}

static void walk_children(struct walk *walk, Dwarf_Die *parent, uint32_t call, int depth)
{
	Dwarf_Die die;

	if (depth > DEEPEST_SCOPE || dwarf_child(parent, &die) != 0)
		return;
	do {
		uint32_t inner = call;

		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			/* A lambda's code lies outside that of the function it is described in. */
			walk_children(walk, &die, NO_INLINE, depth + 1);
			break;
		case DW_TAG_inlined_subroutine:
			if (visit_call(walk, &die, &inner))
				walk_children(walk, &die, inner, depth + 1);
			break;
		case DW_TAG_lexical_block:
		case DW_TAG_try_block:
		case DW_TAG_catch_block:
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
			walk_children(walk, &die, call, depth + 1);
			break;
		default:
			break;
		}
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void find_calls(const struct lines *lines, Dwarf_Die *unit, const uint64_t *addresses,
		       size_t first, size_t end, struct line_table *table)
{
	struct walk walk = { table,
			     { addresses + first, end - first, end - first },
			     table->call_of + first,
			     lines->slide,
			     NULL,
			     directory_of(unit) };

	dwarf_getsrcfiles(unit, &walk.files, NULL);
	walk_children(&walk, unit, NO_INLINE, 0);
}

void lines_look_up(struct lines *lines, const uint64_t *addresses, size_t count, bool inlines,
		   struct line_table *table)
{
	Dwarf_Die unit = { 0 }, next;
	size_t first = 0; /* of the run of addresses that are in `unit` */

	*table = (struct line_table){
		.positions = xcalloc(count, sizeof(*table->positions)),
		.call_of = memset(xcalloc(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t)),
	};
	for (size_t i = 0; i < count; i++) {
		uint64_t address = addresses[i] - lines->slide;
		int number = 0;

		if (!find_unit(lines, address, &next))
			continue;
		if (next.addr != unit.addr) {
			if (inlines && unit.addr)
				find_calls(lines, &unit, addresses, first, i, table);
			unit = next;
			first = i;
		}

		Dwarf_Line *line = dwarf_getsrc_die(&unit, address);

		if (line && dwarf_lineno(line, &number) == 0)
			table->positions[i] =
				make_position(table, directory_of(&unit),
					      dwarf_linesrc(line, NULL, NULL), (unsigned)number);
	}
	if (inlines && unit.addr)
		find_calls(lines, &unit, addresses, first, count, table);
}

void line_table_deinit(struct line_table *table)
{
	vec_foreach(call, &table->calls)
		free(call->name);
	vec_deinit(&table->calls);
	string_vec_deinit(&table->files);
	hash_deinit(&table->file_index);
	free(table->positions);
	free(table->call_of);
	*table = (struct line_table){ 0 };
}
