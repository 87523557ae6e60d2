/* How a comparison with a baseline is spelled and coloured. */
#pragma once

#include "output/formats.h"
#include "output/line.h"
#include "profile/comparison.h"

/* From -2, for a fall by a third or more, to 2 for a rise by half; 0 within the noise. */
int change_grade(struct change_of_cost change);
/* The buffer is returned. */
const char *change_cost_text(char buffer[static 16], enum cost_unit unit, double cost,
			     bool with_sign);
/* "30.1 → 59.8 CPU% (+99%)" */
void change_put(struct line *line, const struct comparison *comparison,
		struct change_of_cost change);

json_t *change_summary(const struct comparison *comparison);
void change_set_fields(json_t *object, struct change_of_cost change);
