/*
 * Text that is safe to show. Inside symtop, text is UTF-8 whatever the locale. Names from profiled
 * programs are arbitrary bytes, and pass through text_clean() once before anyone sees them.
 */
#pragma once

#include <wchar.h>

#include "base/alloc.h"

/* A copy in which invalid UTF-8 and each byte of a control character is spelled \xNN. */
RETURNS_NONNULL char *text_clean(const char *bytes);

/* Steps over one character of clean text. Gives 0 at the end. */
wchar_t text_next(const char **text);
/* Terminal columns: 0, 1 or 2. */
int text_char_width(wchar_t character);
int text_width(const char *text);

/* 1234567 as "1.23M". The buffer is returned. */
const char *text_magnitude(char buffer[static 16], double value);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows the last slash. */
const char *text_base_name(const char *path);
/* Cuts white space off both ends, in place. */
char *text_trim(char *text);
/* Appends to an allocated text, which may be NULL; `between` goes first unless it was. */
void text_join(char **text, const char *between, const char *word);

/* "a, b or c": the few names that a mistyped word is nearest to; NULL if none is near. */
char *text_nearest(const char *word, const string_vec *names);
/* Lower-case hexadecimal. */
RETURNS_NONNULL char *text_hex(const void *bytes, size_t size);
