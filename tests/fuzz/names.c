/* Text that holds names: as /proc/kallsyms, as /proc/PID/maps, and as one symbol to be shown. */
#include "fuzz/fuzz.h"

#include "base/text.h"
#include "code/demangle.h"
#include "code/kernel.h"
#include "task/proc.h"

static void as_kallsyms(FILE *file)
{
	struct contents *kernel = kernel_load_from(file, NULL);

	vec_foreach(symbol, &kernel->functions) {
		AUTO_FREE char *name = contents_symbol_name(kernel, symbol);

		kernel_is_idle_function(kernel, symbol->start, name);
	}
	contents_destroy(kernel);
}

static void as_maps(FILE *file, bool all)
{
	map_reports reports = { 0 };

	rewind(file);
	proc_parse_maps(file, all, &reports);
	vec_foreach(report, &reports)
		map_report_is_anonymous(report);
	map_reports_deinit(&reports);
}

static void as_symbol(const char *name, bool full)
{
	AUTO_FREE char *shown = demangle(name, full);
	AUTO_FREE char *again = text_clean(shown);

	assert(strcmp(shown, again) == 0 && !strpbrk(shown, "\033\n\r\177\377"));
	assert((size_t)text_width(shown) <= strlen(shown));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = fuzz_text(data, size);
	AUTO_FCLOSE FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;

	if (!file)
		return 0;
	as_kallsyms(file);
	as_maps(file, size % 2);
	as_symbol(text, size % 2);
	return 0;
}
