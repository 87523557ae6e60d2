#include "output/formats.h"

#include <math.h>

json_t *format_number(double value)
{
	return isfinite(value) ? json_real(round(value * 1000) / 1000) : json_null();
}

void format_print_json(json_t *value, FILE *out)
{
	json_dumpf(value, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
	fputc('\n', out);
	json_decref(value);
}

void format_add_notes(json_t *object, const string_vec *notes)
{
	if (!json_object_get(object, "notes"))
		json_object_set_new(object, "notes", json_array());
	vec_foreach(note, notes)
		json_array_append_new(json_object_get(object, "notes"), json_string(*note));
}

void format_print_notes(const string_vec *notes, FILE *out)
{
	vec_foreach(note, notes)
		fprintf(out, "# %s\n", *note);
}

void format_print_cell(const char *text, const char *separator, FILE *out)
{
	/* A spreadsheet runs a cell that starts like a formula, whether it is quoted or not. */
	char first = text[strspn(text, " ")];
	bool is_formula = first && strchr("=+-@", first);
	bool quoted = is_formula || strpbrk(text, ",;\"") || strstr(text, separator);

	fputs(is_formula ? "\"'" : quoted ? "\"" : "", out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	fputs(quoted ? "\"" : "", out);
}
