/* Stored results as JSON arrays, for people to browse. api/server/openapi.json describes the items. */
#ifndef DB_STORE_LISTINGS_H
#define DB_STORE_LISTINGS_H

#include "db/store/store.h"
#include "kernels/model/trial.h"

/* A NULL or a zero selects all, except that `limit` must be given. */
typedef struct {
    const family *family;
    const gpu_model *gpu;
    const shape *shape; /* Needs `family`. */
    l2_state l2;
    const char *outcome; /* For trials. */
    int64_t since;
    int64_t after; /* The id of the last item of the page before. */
    int64_t limit;
} listing_filter;

json_t *listings_gpus(store *store, error *err);

/* These two need `family`. Winners are not paged; trials come oldest first. */
json_t *listings_winners(store *store, const listing_filter *filter, error *err);
json_t *listings_trials(store *store, const listing_filter *filter, error *err);

/* Newest first, each beside the decision that was in force before it. */
json_t *listings_history(store *store, const listing_filter *filter, error *err);

#endif
