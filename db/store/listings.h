/* Stored results as JSON arrays, for people to browse. api/server/openapi.json describes the items. */
#ifndef DB_STORE_LISTINGS_H
#define DB_STORE_LISTINGS_H

#include "db/store/store.h"
#include "kernels/model/trial.h"

/* A NULL or a zero selects all. */
typedef struct {
    const family *family;
    const gpu_model *gpu;
    const shape *shape; /* Needs `family`. */
    l2_state l2;
    interconnect link;
    const char *outcome; /* For trials. */
    int64_t since;
} listing_filter;

/* By name. It leaves out the first `skipped`. */
json_t *listings_gpus(store *store, int64_t skipped, int64_t limit, error *err);

/* The others start after the item whose "id" is `after`, unless that is 0. These two need `family`. */
json_t *listings_winners(store *store, const listing_filter *filter, int64_t after, int64_t limit, error *err);
json_t *listings_trials(store *store, const listing_filter *filter, int64_t after, int64_t limit, error *err);

/* Newest first, each beside the decision that was in force before it. */
json_t *listings_history(store *store, const listing_filter *filter, int64_t after, int64_t limit, error *err);

#endif
