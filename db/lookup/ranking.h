/* Reads one ranking out of the database, for standings.c. */
#ifndef DB_LOOKUP_RANKING_H
#define DB_LOOKUP_RANKING_H

#include "db/lookup/standings.h"

/* Fills standings->rankings[l2], from the family and the GPU models that `standings` already has. */
bool ranking_load(store *store, standings *standings, l2_state l2, error *err);

#endif
