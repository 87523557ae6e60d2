/* Symbols and DWARF that were split off a file. What is returned is proven to belong to it. */
#pragma once

#include "code/elf_file.h"
#include "code/origin.h"

struct debug_search {
	const char *known_path; /* is tried first, unless it is NULL */
	bool hurried;		/* no large file is read for its checksum */
	char **refusal; /* if not NULL, may get a clean sentence on a file that was not taken */
};

/* By build id and by .gnu_debuglink, in the process's root and in ours. NULL if there is none. */
struct elf_file *debug_file_search(const struct elf_file *file, const struct origin *origin,
				   const struct debug_search *search);

/* The file at `path` if it has that build id. */
struct elf_file *debug_file_open(const struct file_access *access, const char *path,
				 const char *build_id);
/* The place for that build id under /usr/lib/debug. */
char *debug_file_path(const char *build_id);
/* Its place in perf's build-id cache, and after that `part`, such as "/elf". */
char *debug_file_cached(const char *build_id, const char *part);

/* MiniDebugInfo: a symbol table, compressed, in .gnu_debugdata. */
struct elf_file *debug_file_embedded(const struct elf_file *file);
