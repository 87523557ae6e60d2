#include "cli/option_values.h"

#include <math.h>

#include "base/parse.h"
#include "base/text.h"

#define PID_LIMIT (1 << 22)

bool option_is_word(const char *text, const char *word)
{
	AUTO_FREE char *copy = xstrdup(text);

	return strcasecmp(text_trim(copy), word) == 0;
}

bool option_parse_real(const char *text, double *value, const char *unit)
{
	char *end;

	*value = strtod(text, &end);
	return end != text && (option_is_word(end, "") || option_is_word(end, unit)) &&
	       isfinite(*value);
}

bool option_parse_size(const char *text, double plain, double *bytes)
{
	static const char *const units[][3] = {
		{ "b", "b", "b" }, { "k", "kb", "kib" }, { "m", "mb", "mib" }, { "g", "gb", "gib" }
	};

	for (size_t i = 0; i < 3 * ARRAY_SIZE(units); i++) {
		if (option_parse_real(text, bytes, units[i / 3][i % 3])) {
			*bytes *= option_parse_real(text, &(double){ 0 }, "")
					  ? plain
					  : ldexp(1, 10 * (int)(i / 3));
			return true;
		}
	}
	return false;
}

bool option_parse_id(const char *text, int_vec *ids)
{
	uint64_t id;

	if (!parse_unsigned(text, &id) || !id || id > PID_LIMIT)
		return false;
	vec_push(ids, (int)id);
	return true;
}

struct error *option_parse_ids(const char *option, const char *list, int_vec *ids)
{
	AUTO_FREE char *copy = xstrdup(list);
	size_t before = ids->count;
	bool valid = true;

	for (char *rest = copy, *item; (item = strsep(&rest, ", \t\r\n"));) {
		if (strcmp(item, "0") == 0)
			vec_push(ids, 0);
		else if (*item)
			valid &= option_parse_id(item, ids);
	}
	return valid && ids->count > before
		       ? NULL
		       : error_usage("%s takes a list of ids; not '%s'", option, list);
}

struct error *option_parse_cpus(const char *option, const char *list, int_vec *cpus)
{
	return parse_cpu_list(list, cpus)
		       ? NULL
		       : error_usage("%s takes CPU numbers, such as 0,2-5; not '%s'", option, list);
}
