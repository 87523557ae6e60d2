/* Numbers and lists as people type them. White space around an item does not matter. */
#pragma once

#include "base/alloc.h"

#define CPU_LIMIT 8192 /* the kernel's largest NR_CPUS */

/* A whole decimal number and nothing else. */
bool parse_unsigned(const char *text, uint64_t *value);
/* Reads hexadecimal digits, with or without 0x, and steps over them and the blanks after. */
bool parse_hex_field(const char **text, uint64_t *value);
/* Appends the non-empty items of a comma list. Commas within <> or () do not divide items. */
void parse_list(const char *text, string_vec *items);
/* A list such as "0,2-5", added to `cpus`, which stays sorted and free of repeats. */
bool parse_cpu_list(const char *text, int_vec *cpus);
