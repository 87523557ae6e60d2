/* An annotation as text or JSON. Needs the profile's lock, so `out` should be a memory stream. */
#pragma once

#include "output/session.h"

void annotate_report_print(const struct session *session, const struct annotation *annotation,
			   FILE *out);
