/* What the history of winners is good for: comparing a card with its past, and going back to an earlier choice. */
#ifndef DB_STORE_HISTORY_H
#define DB_STORE_HISTORY_H

#include "db/store/winners.h"

/*
 * The last undisturbed time of a winner on this very card, by the same method, before a moment. Times from before a
 * pin do not count: a slower configuration may be pinned on purpose. Nor do those of other code, unless this
 * succeeded it since. With none, the result has no samples.
 */
bool history_time_on_card(store *store, const problem *problem, l2_state l2, const environment *card, int64_t before,
                          timing *result, error *err);

/*
 * Each adds a decision that repeats an earlier measurement, so none needs a GPU. A configuration can be pinned if it
 * has passed its check at this problem with this code, and has not failed since; NULL means the winner. `link` is as
 * in winners_get_over.
 */
bool history_pin(store *store, const problem *problem, l2_state l2, interconnect link, const config *config,
                 error *err);
bool history_unpin(store *store, const problem *problem, l2_state l2, interconnect link, error *err);

/* Pins what the winner took over from, so that the next run does not undo it. Doing it again goes further back. */
bool history_roll_back(store *store, const problem *problem, l2_state l2, interconnect link, error *err);

#endif
