/* All that is stored about one winner: where its time goes, and which parameters matter. */
#ifndef API_WINNERS_EXPLAIN_H
#define API_WINNERS_EXPLAIN_H

#include <jansson.h>

#include "api/winners/selector.h"

/* What `tuner explain --json` prints. Without a shape: the family's first if that has a winner, else a stored one. */
json_t *explain_winner(store *store, const family *family, const winner_selector *selector, error *err);

#endif
