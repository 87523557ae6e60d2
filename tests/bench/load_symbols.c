/* load_symbols FILE prints the milliseconds that its symbols take to load, and how many it has. */
#include "base/clock.h"
#include "code/contents.h"
#include "origin_for_path.h"

int main(int count, char **arguments)
{
	struct origin *origin = origin_for_path(count > 1 ? arguments[1] : "");
	uint64_t start = clock_now();
	struct contents *contents = contents_load(origin, NULL);
	bool failed = contents->problem;

	printf("%.1f %zu\n", clock_seconds(clock_now() - start) * 1000,
	       contents->functions.count + contents->data.count);
	if (failed)
		fprintf(stderr, "load_symbols: %s %s\n", origin->path, contents->problem);
	contents_destroy(contents);
	origin_destroy(origin);
	return failed;
}
