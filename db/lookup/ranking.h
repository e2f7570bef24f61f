/* Reads one ranking out of the database, for family index.c. */
#ifndef DB_LOOKUP_RANKING_H
#define DB_LOOKUP_RANKING_H

#include "db/lookup/family_index.h"

/* Fills family index->rankings[l2], from the family and the GPU models that `family index` already has. */
bool ranking_load(store *store, family_index *index, l2_state l2, error *err);

#endif
