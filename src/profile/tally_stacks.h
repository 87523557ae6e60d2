/* What a tally does with stacks. Private to tally.c and tally_stacks.c. */
#pragma once

#include "profile/tally.h"

/* `sign` is 1, or UINT64_MAX to take the entry away again. */
void tally_count_children(struct tally *tally, const struct entry *entry, uint64_t sign);
void tally_count_graph(struct tally *tally, const struct entry *entry, uint64_t sign);

/* Whether the names and the filters let the entry's row be. */
bool tally_allows(struct tally *tally, const struct entry *entry);
/* The entry's row, which is made if it is new. Others may move. */
struct row *tally_get_row(struct tally *tally, const struct entry *entry);
/* Removes the row if nothing is left in it. */
void tally_settle_row(struct tally *tally, struct row *row);
