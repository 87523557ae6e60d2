/* Faults a known number of pages in each kind of memory, each from a function of its own. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

/* Every stride has a page of its own, whatever the size of pages. */
#define STRIDE ((size_t)65536)

/* The first stride may share a page with something else, and is left alone. */
#define TOUCHER(name)                                                                              \
	WORKER static void name(volatile char *memory, size_t count)                               \
	{                                                                                          \
		for (size_t i = 1; i <= count; i++)                                                \
			memory[i * STRIDE] = (char)__LINE__;                                       \
	}

static char zeros[12 * STRIDE];
static char filled[13 * STRIDE] = { 1 };

TOUCHER(touch_zeros)
TOUCHER(touch_filled)
TOUCHER(touch_heap)
TOUCHER(touch_stack)
TOUCHER(touch_anonymous)
TOUCHER(touch_file)

WORKER static void use_stack(void)
{
	char deep[15 * STRIDE];

	touch_stack(deep, 13);
}

static char *map(int fd, size_t count)
{
	return mmap(NULL, (count + 1) * STRIDE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
}

int main(void)
{
	int fd = open("mapped", O_RDWR | O_CREAT, 0600);

	if (fd < 0 || ftruncate(fd, 16 * STRIDE) < 0)
		return EXIT_FAILURE;
	touch_zeros(zeros, 10);
	touch_filled(filled, 11);
	touch_heap(sbrk(14 * STRIDE), 12);
	use_stack();
	touch_anonymous(map(-1, 14), 14);
	touch_file(map(fd, 15), 15);
	return EXIT_SUCCESS;
}
