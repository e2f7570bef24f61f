/* How often queries found no exact answer: what a nightly run should tune next. */
#ifndef DB_STORE_MISSES_H
#define DB_STORE_MISSES_H

#include "base/arena.h"
#include "base/array.h"
#include "db/store/store.h"
#include "kernels/model/trial.h"

enum {
    MISSES_MAX_ROWS = 10000,
    MISSES_MAX_AGE_DAYS = 30
};

typedef struct {
    const char *family;
    const char *gpu;
    int sm_count;          /* 0 for a model that is not stored. */
    const char *shape_key; /* See keys.h. */
    l2_state l2;
    int64_t count;
} miss;

/* Start from {0}. */
typedef struct {
    ARRAY(miss) all;
    arena arena; /* Holds their strings. */
} miss_list;

/* Adds the items of a JSON array as misses_list gives it, but for those that are malformed. */
bool miss_list_add_json(miss_list *list, const json_t *items, error *err);
void miss_list_free(miss_list *list);

/* Adds to the counts, then drops what nobody has asked for lately, and beyond MISSES_MAX_ROWS the rarest
 * misses of the GPU model that has the most. */
bool misses_add(store *store, const miss *misses, size_t count, error *err);

/* NULL selects all. */
typedef struct {
    const char *family;
    const char *gpu; /* A whole name. */
} miss_filter;

/*
 * Those that still have no winner, the most frequent first, as {"family", "gpu", "sm_count", "shape", "l2", "count",
 * "last_at"}. It leaves out the first `skipped`.
 */
json_t *misses_list(store *store, const miss_filter *filter, int64_t skipped, int64_t limit, error *err);

/* Adds all of those to a list. */
bool misses_load(store *store, miss_list *result, error *err);

#endif
