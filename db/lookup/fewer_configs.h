/* Keeps a ranking to a few configurations, for those who must compile each one. */
#ifndef DB_LOOKUP_FEWER_CONFIGS_H
#define DB_LOOKUP_FEWER_CONFIGS_H

#include "db/lookup/ranking.h"

/*
 * Drops all but the `most` that together lose the least at the winners' shapes, and sets the ranking's `limit_note`.
 * The family's last default stays beside those, since it answers where nothing else may.
 */
bool ranking_keep_best(ranking *ranking, size_t most, arena *arena, error *err);

#endif
