/*
 * Processes without samples. The profile learns of a process only when it is sampled, so these come
 * from /proc, as rows that are in no tally; and a zoom into one has only its pid until it has run.
 */
#pragma once

#include "ui/app.h"

typedef VEC(struct row) unsampled_vec;

/* A row for each of the target's processes, by pid. It lets go of the lock for a while. */
void unsampled_init(unsampled_vec *rows, struct app *app);
void unsampled_deinit(unsampled_vec *rows);

/* Before each count: gives each zoom that awaits a pid its process, once that is in a slice. */
void unsampled_settle_zooms(struct app *app);
