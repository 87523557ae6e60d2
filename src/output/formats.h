/* The numbers, cells and notes of JSON, CSV and text, for every report. */
#pragma once

#include <jansson.h>

#include "base/alloc.h"

/* Rounded to thousandths; null if it is not finite. */
json_t *format_number(double value);
/* One line. It takes over the value. */
void format_print_json(json_t *value, FILE *out);
/* Appends clean texts to the object's "notes", which it makes if need be. */
void format_add_notes(json_t *object, const string_vec *notes);
/* Each on a line that begins with #. */
void format_print_notes(const string_vec *notes, FILE *out);
/* Clean text as a cell that is neither split at `separator` nor run as a formula. */
void format_print_cell(const char *text, const char *separator, FILE *out);
