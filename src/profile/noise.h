/* Whether two costs differ by more than sampling alone would make them. */
#pragma once

#include <stdbool.h>

struct measure {
	double samples, period;
	double exposure; /* what the period is divided by to give a cost, such as seconds */
};

static inline double measure_cost(struct measure measure)
{
	return measure.exposure > 0 ? measure.period / measure.exposure : 0;
}

bool measures_differ(struct measure a, struct measure b);
