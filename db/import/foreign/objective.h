/* Who wins where another tuner judged by something other than time. */
#ifndef DB_IMPORT_FOREIGN_OBJECTIVE_H
#define DB_IMPORT_FOREIGN_OBJECTIVE_H

#include "db/store/store.h"

/* Settles a challenge that times cannot: both results have another objective, or the challenger has no time. */
bool objective_challenge(store *store, int64_t decision_id, bool *settled, bool *adopted, error *err);

#endif
