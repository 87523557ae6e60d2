/* The cells and lines of JSON and CSV, for every report. */
#pragma once

#include <jansson.h>

#include "base/alloc.h"

/* Rounded to thousandths; null if it is not finite. */
json_t *format_number(double value);
/* One line. It takes over the value. */
void format_print_json(json_t *value, FILE *out);
/* Clean text as a cell that is neither split at `separator` nor run as a formula. */
void format_print_cell(const char *text, const char *separator, FILE *out);
