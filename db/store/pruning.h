/* Drops what no answer depends on. Winners, their history and the record of failing configurations always stay. */
#ifndef DB_STORE_PRUNING_H
#define DB_STORE_PRUNING_H

#include "db/store/store.h"

typedef struct {
    int64_t trials; /* With their compiler logs. */
    int64_t jobs;   /* With their logs. */
    int64_t reports;
    int64_t bytes_before;
    int64_t bytes_after;
} pruning;

/* Of what happened before a moment. The file then shrinks, which needs room for a copy of what is left. */
bool store_prune(store *store, int64_t before, pruning *result, error *err);

#endif
