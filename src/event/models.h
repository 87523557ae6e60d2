/*
 * How metrics are made from events, for each model of CPU.
 *
 * A definition is a formula of + - * /, brackets, numbers and names, with spaces around each minus;
 * or, after an @, an event. A name without a definition is a generic event or a sysfs alias. A
 * model's definitions of a name replace those of the model that it builds on, but not the common
 * ones. Of those that remain, the first that the machine can count is used.
 */
#pragma once

#include "event/pmu.h"

struct definition {
	const char *name, *text;
};

struct model {
	const struct definition *definitions; /* end with a NULL name */
	const struct model *base;
};

/* What holds on any CPU. Every other model builds on it. */
extern const struct model model_common;

const struct model *model_of(const struct pmu *core);
/* The name `width` in formulas: the slots in a cycle, where the kernel tells; otherwise 0. */
unsigned model_width(const struct pmu *core);
