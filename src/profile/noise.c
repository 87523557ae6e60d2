#include "profile/noise.h"

#include <math.h>

/* Chance passes this in one row of two thousand. */
#define DEVIATIONS 3.5
/* With enough samples, any drift of the machine would be a change. */
#define LEAST_CHANGE 0.05

/* What one sample adds to the cost. A side that has none is taken to sample like the other. */
static double step_of(struct measure own, struct measure other)
{
	return (own.samples > 0 ? own.period / own.samples : other.period / other.samples) /
	       own.exposure;
}

/* If both had one cost, each count would be a Poisson variable with the mean that follows. */
bool measures_differ(struct measure a, struct measure b)
{
	if (a.exposure <= 0 || b.exposure <= 0 || a.period + b.period <= 0)
		return false;

	double step_a = step_of(a, b), step_b = step_of(b, a);
	double common = (a.samples + b.samples) / (1 / step_a + 1 / step_b);
	double change = fabs(measure_cost(a) - measure_cost(b));

	return change > DEVIATIONS * sqrt(common * (step_a + step_b)) &&
	       change > LEAST_CHANGE * common;
}
