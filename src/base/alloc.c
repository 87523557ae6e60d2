#include "base/alloc.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGE_BLOCK (8u << 20)

static void (*failure_handler)(void);

void alloc_on_failure(void (*handler)(void))
{
	failure_handler = handler;
}

void *alloc_check(void *pointer)
{
	if (pointer)
		return pointer;
	if (failure_handler)
		failure_handler();
	abort();
}

/* Tables this large are read all over, and small pages would cost a fault or a TLB miss each time.
 */
static void *in_huge_pages(void *block, size_t size)
{
	size_t into_page = size < LARGE_BLOCK ? 0 : (uintptr_t)block % (size_t)getpagesize();

	if (size >= LARGE_BLOCK)
		madvise((char *)block - into_page, size + into_page, MADV_HUGEPAGE);
	return block;
}

void *xmalloc(size_t size)
{
	return alloc_check(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
	return in_huge_pages(alloc_check(calloc(MAX(count, 1), size)), count * size);
}

void *xreallocarray(void *pointer, size_t count, size_t size)
{
	return in_huge_pages(alloc_check(reallocarray(pointer, MAX(count, 1), size)), count * size);
}

void *xcopy(const void *bytes, size_t size)
{
	return memcpy(xmalloc(size), bytes, size);
}

char *xstrdup(const char *text)
{
	return alloc_check(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return alloc_check(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
	char *text;

	return alloc_check(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = xvasprintf(format, arguments);
	va_end(arguments);
	return text;
}

void cleanup_free(void *variable)
{
	free(*(void **)variable);
}

void cleanup_close(const int *variable)
{
	int saved = errno;

	if (*variable >= 0)
		close(*variable);
	errno = saved;
}

void cleanup_fclose(FILE **variable)
{
	if (*variable)
		fclose(*variable);
}

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
	*capacity = MAX(MAX(needed, 4), *capacity + *capacity / 2);
	return xreallocarray(items, *capacity, size);
}

void vec_splice_bytes(void *items, size_t *count, size_t size, size_t index, size_t removed,
		      const void *source, size_t added)
{
	char *place = (char *)items + index * size;

	memmove(place + added * size, place + removed * size, (*count - index - removed) * size);
	if (added)
		memcpy(place, source, added * size);
	*count = *count - removed + added;
}

bool int_vec_has(const int_vec *vec, int value)
{
	vec_foreach(item, vec)
		if (*item == value)
			return true;
	return false;
}

void string_vec_deinit(string_vec *vec)
{
	vec_foreach(item, vec)
		free(*item);
	vec_deinit(vec);
}
