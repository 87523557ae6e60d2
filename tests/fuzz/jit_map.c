/* A JIT map. It is read after each part of the input: \1 ends a part, and \2 also starts afresh. */
#include "fuzz/fuzz.h"

#include <unistd.h>

#include "code/jit_map.h"

static void look_up(const struct jit_map *map, uint64_t address)
{
	const struct jit_symbol *symbol = jit_map_find(map, address);

	if (!symbol)
		return;
	assert(address >= symbol->start && address < symbol->end && *symbol->name);
	assert(address - symbol->function_start < symbol->function_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = file_from_memory("", 0);
	AUTO_FREE char *text = fuzz_text(data, size);
	struct jit_map *map = jit_map_create();

	for (size_t start = 0, end = 0; end <= size; end++) {
		if (end < size && data[end] != 1 && data[end] != 2)
			continue;
		file_write(fd, data + start, end - start);
		jit_map_read(map, fd);
		start = end + 1;
		if (end < size && data[end] == 2 && ftruncate(fd, 0) == 0)
			lseek(fd, 0, SEEK_SET);
	}
	for (const char *line = text; line; line = strchr(line + 1, '\n')) {
		look_up(map, strtoull(line, NULL, 16));
		look_up(map, strtoull(line, NULL, 16) - 1);
		if (!*line)
			break;
	}
	jit_map_destroy(map);
	return 0;
}
