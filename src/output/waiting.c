#include "output/waiting.h"

#include "output/changes.h"
#include "output/columns.h"

#define NOTABLE_GUESSES 0.2

void waiting_put_split(struct line *line, const struct tally *tally)
{
	static const enum role roles[STATE_COUNT] = { ROLE_USER, ROLE_WARNING, ROLE_ACCENT,
						      ROLE_KERNEL, ROLE_DIM };
	char text[16];

	line_put(line, ROLE_PLAIN, "threads");
	for (enum state state = 0; state < STATE_COUNT; state++)
		line_add(line, roles[state], "  %s %s", state_name(state),
			 change_cost_text(text, COST_THREADS,
					  tally_threads(tally, tally->states[state]), false));
}

json_t *waiting_states(const uint64_t times[static STATE_COUNT])
{
	json_t *states = alloc_check(json_object());

	for (enum state state = 0; state < STATE_COUNT; state++)
		json_object_set_new(states, state_name(state),
				    format_number(clock_seconds(times[state])));
	return states;
}

void waiting_notes(const struct tally *tally, string_vec *notes)
{
	const struct totals *totals = &tally->totals;

	if (tally->is_waits &&
	    totals->skipped > (uint64_t)(NOTABLE_GUESSES * (double)totals->switches))
		vec_push(notes,
			 xasprintf("switches are many: 1 wait in %.*f has its stack sampled, the "
				   "rest are scaled",
				   totals->skipped < totals->switches / 10 * 9,
				   (double)totals->switches /
					   (double)MAX(totals->switches - totals->skipped, 1)));
}
