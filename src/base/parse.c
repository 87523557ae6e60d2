#include "base/parse.h"

#include <ctype.h>
#include <errno.h>

#include "base/text.h"

bool parse_unsigned(const char *text, uint64_t *value)
{
	AUTO_FREE char *copy = xstrdup(text);
	const char *digits = text_trim(copy);
	char *end;

	errno = 0;
	*value = strtoull(digits, &end, 10);
	return isdigit((unsigned char)*digits) && !*end && !errno;
}

/* By hand, since kallsyms has 100,000 of them and strtoull() is slow. */
bool parse_hex_field(const char **text, uint64_t *value)
{
	const unsigned char *at = (const unsigned char *)*text;
	uint64_t sum = 0, overflow = 0;

	if (!isxdigit(*at))
		return false;
	if (at[0] == '0' && (at[1] | ' ') == 'x' && isxdigit(at[2]))
		at += 2;
	for (; isxdigit(*at); at++) {
		overflow |= sum >> 60;
		sum = sum << 4 | ((*at & 15u) + (*at >> 6) * 9u);
	}
	while (*at == ' ' || *at == '\t')
		at++;
	*value = sum;
	*text = (const char *)at;
	return !overflow;
}

void parse_list(const char *text, string_vec *items)
{
	const char *start = text;
	int depth = 0;

	for (const char *at = text;; at++) {
		if (*at == '<' || *at == '(')
			depth++;
		else if ((*at == '>' || *at == ')') && depth)
			depth--;
		if (*at && (*at != ',' || depth))
			continue;

		AUTO_FREE char *copy = xstrndup(start, (size_t)(at - start));
		const char *item = text_trim(copy);

		if (*item)
			vec_push(items, xstrdup(item));
		if (!*at)
			return;
		start = at + 1;
	}
}

static bool add_cpu_range(char *range, int_vec *cpus)
{
	const char *first_text = strsep(&range, "-");
	uint64_t first, last;

	if (!parse_unsigned(first_text, &first) ||
	    !parse_unsigned(range ? range : first_text, &last) || last < first || last >= CPU_LIMIT)
		return false;
	for (int cpu = (int)first; cpu <= (int)last; cpu++) {
		size_t at = vec_bisect(other, cpus, *other < cpu);

		if (at == cpus->count || cpus->items[at] != cpu)
			vec_splice(cpus, at, 0, &cpu, 1);
	}
	return true;
}

bool parse_cpu_list(const char *text, int_vec *cpus)
{
	string_vec ranges = { 0 };

	parse_list(text, &ranges);

	bool valid = ranges.count > 0;

	vec_foreach(range, &ranges)
		valid = valid && add_cpu_range(*range, cpus);
	string_vec_deinit(&ranges);
	return valid;
}
