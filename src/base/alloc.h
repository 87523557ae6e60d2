/*
 * Allocation that does not fail, scope cleanup, and growable arrays.
 *
 * Sizes that come from outside are checked against a limit before they get here, so running out
 * of memory is fatal: the handler that the program installed reports it and does not return.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define RETURNS_NONNULL __attribute__((returns_nonnull))
#define CONTAINER_OF(pointer, type, member)                                                        \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MAX(low, MIN(value, high))
/* Negative, zero or positive, as a comparison function returns. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* gcc takes a function that only prefetches to have no effect, and would leave its calls out. */
static inline void prefetch(const void *address)
{
	__builtin_prefetch(address);
	__asm__ volatile("");
}

/* Of a structure, from its start to that member, which is less than two cache lines in. */
#define prefetch_up_to(pointer, member)                                                            \
	(prefetch(pointer), prefetch((const char *)((uintptr_t)(pointer) +                         \
						    offsetof(__typeof__(*(pointer)), member))))

void alloc_on_failure(void (*handler)(void));
/* Passes on the result of a library call that fails only for lack of memory. */
RETURNS_NONNULL void *alloc_check(void *pointer);

RETURNS_NONNULL void *xmalloc(size_t size);
RETURNS_NONNULL void *xcalloc(size_t count, size_t size);
RETURNS_NONNULL void *xreallocarray(void *pointer, size_t count, size_t size);
RETURNS_NONNULL void *xcopy(const void *bytes, size_t size);
RETURNS_NONNULL char *xstrdup(const char *text);
RETURNS_NONNULL char *xstrndup(const char *text, size_t length);
RETURNS_NONNULL PRINTF_LIKE(1, 2) char *xasprintf(const char *format, ...);
RETURNS_NONNULL PRINTF_LIKE(1, 0) char *xvasprintf(const char *format, va_list arguments);

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

void cleanup_free(void *variable);
void cleanup_close(const int *variable);
void cleanup_fclose(FILE **variable);

#define AUTO_FREE __attribute__((cleanup(cleanup_free)))
#define AUTO_CLOSE __attribute__((cleanup(cleanup_close)))
#define AUTO_FCLOSE __attribute__((cleanup(cleanup_fclose)))

/* Moves a pointer or descriptor out of a variable, so that its cleanup does nothing. */
#define TAKE_OR(variable, nothing)                                                                 \
	__extension__({                                                                            \
		__typeof__(variable) taken_ = (variable);                                          \
		(variable) = (nothing);                                                            \
		taken_;                                                                            \
	})
#define TAKE(variable) TAKE_OR(variable, NULL)
#define TAKE_FD(variable) TAKE_OR(variable, -1)

/* Frees what a variable points to and gives it a new value, which may be made from the old. */
#define REPLACE(variable, value)                                                                   \
	do {                                                                                       \
		__typeof__(variable) new_ = (value);                                               \
		free(variable);                                                                    \
		(variable) = new_;                                                                 \
	} while (0)

/* A growable array. All zeros is an empty one. */
#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

RETURNS_NONNULL void *vec_grow(void *items, size_t *capacity, size_t needed, size_t size);

#define vec_item_size(vec) sizeof(__typeof__((vec)->items[0]))
#define vec_reserve(vec, extra)                                                                    \
	((vec)->items && (vec)->count + (extra) <= (vec)->capacity                                 \
		 ? (void)0                                                                         \
		 : (void)((vec)->items = vec_grow((vec)->items, &(vec)->capacity,                  \
						  (vec)->count + (extra), vec_item_size(vec))))
#define vec_push(vec, ...)                                                                         \
	do {                                                                                       \
		__typeof__((vec)->items[0]) pushed_ = __VA_ARGS__;                                 \
		vec_reserve(vec, 1);                                                               \
		(vec)->items[(vec)->count++] = pushed_;                                            \
	} while (0)
/* Replaces `removed` items at `index` with the `added` ones at `source`. */
#define vec_splice(vec, index, removed, source, added)                                             \
	do {                                                                                       \
		vec_reserve(vec, added);                                                           \
		vec_splice_bytes((vec)->items, &(vec)->count, vec_item_size(vec), index, removed,  \
				 source, added);                                                   \
	} while (0)
#define vec_append(vec, source, added) vec_splice(vec, (vec)->count, 0, source, added)
#define vec_remove(vec, index, removed) vec_splice(vec, index, removed, NULL, 0)
#define vec_equals(a, b)                                                                           \
	((a)->count == (b)->count &&                                                               \
	 (!(a)->count || !memcmp((a)->items, (b)->items, (a)->count * vec_item_size(a))))
#define vec_last(vec) ((vec)->items[(vec)->count - 1])
#define vec_foreach(item, vec)                                                                     \
	for (__typeof__((vec)->items[0]) *item = (vec)->items;                                     \
	     item && item < (vec)->items + (vec)->count; item++)
#define vec_sort(vec, compare)                                                                     \
	do {                                                                                       \
		if ((vec)->count > 1)                                                              \
			qsort((vec)->items, (vec)->count, vec_item_size(vec), compare);            \
	} while (0)
#define vec_shrink(vec)                                                                            \
	((vec)->items =                                                                            \
		 xreallocarray((vec)->items, (vec)->capacity = (vec)->count, vec_item_size(vec)))
#define vec_deinit(vec) (free((vec)->items), memset(vec, 0, sizeof(*(vec))))

/* The index of the first `item` for which `before` is false; those where it is true come first. */
#define vec_bisect(item, vec, before)                                                              \
	__extension__({                                                                            \
		size_t low_ = 0, high_ = (vec)->count;                                             \
		while (low_ < high_) {                                                             \
			size_t middle_ = low_ + (high_ - low_) / 2;                                \
			__typeof__((vec)->items[0]) *item = &(vec)->items[middle_];                \
			if (before)                                                                \
				low_ = middle_ + 1;                                                \
			else                                                                       \
				high_ = middle_;                                                   \
		}                                                                                  \
		low_;                                                                              \
	})

void vec_splice_bytes(void *items, size_t *count, size_t size, size_t index, size_t removed,
		      const void *source, size_t added);

typedef VEC(int) int_vec;
typedef VEC(char *) string_vec;
typedef VEC(uint8_t) byte_vec;

bool int_vec_has(const int_vec *vec, int value);
void string_vec_deinit(string_vec *vec);
