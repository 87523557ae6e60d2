#include "output/caption.h"

#include <inttypes.h>

#include "output/waiting.h"

void caption_lines(const struct session *session, const struct tally *tally, uint64_t samples,
		   string_vec *lines)
{
	const struct profile_event *event = &session->profile->events.items[tally->query.event];
	AUTO_FREE char *rate = rate_text(event);
	/* A filter lets a stack be for any of its frames, so it hides fewer than it does rows. */
	uint64_t hidden = tally->samples + tally->hidden - samples;
	AUTO_LINE struct line line = { 0 };

	line_add(&line, ROLE_PLAIN, "%s, %s, %s, %.2f s: %" PRIu64 " %s, %" PRIu64 " lost",
		 event->event.name, rate, session->target, clock_seconds(tally->totals.duration),
		 samples, tally->is_waits ? "waits" : "samples", tally->totals.lost);
	if (hidden && !tally->query.zoom.fields)
		line_add(&line, ROLE_PLAIN, ", %" PRIu64 " hidden", hidden);
	if (tally->memory.by_latency)
		line_put(&line, ROLE_PLAIN, ", weighed by latency");
	if (tally->stacks)
		line_add(&line, ROLE_PLAIN, ", %.1f%% of stacks whole", tally_whole_share(tally));
	if (tally->totals.throttles)
		line_add(&line, ROLE_PLAIN, ", throttled %" PRIu64 " times",
			 tally->totals.throttles);
	vec_push(lines, xstrdup(line_text(&line)));
	if (tally->is_waits) {
		line_clear(&line);
		waiting_put_split(&line, tally);
		line_put(&line, ROLE_PLAIN,
			 tally->states[STATE_IDLE] && !tally->counts_idle_waits
				 ? " (set apart; --idle counts them)"
				 : "");
		vec_push(lines, xstrdup(line_text(&line)));
	}
	waiting_notes(tally, lines);
	session_notes(session, tally->query.event, lines);
}
