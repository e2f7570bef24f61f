/*
 * The times of several configurations at one shape, which the tuning of a range takes so that the lookup can tell what
 * each would lose nearby. They speak of speed alone: where a configuration may answer is in its winners' evidence.
 */
#ifndef DB_STORE_CROSS_TIMES_H
#define DB_STORE_CROSS_TIMES_H

#include "base/array.h"
#include "db/store/keys.h"
#include "db/store/winners.h"

typedef struct {
    config config;
    double time_us; /* 0 if it failed. */
} cross_time;

/* Release with free(list.items). */
typedef ARRAY(cross_time) cross_time_list;

typedef struct {
    shape shape;
    l2_state l2;
    bool searched; /* A search looked for better configurations here. */
    cross_time_list times;
} cross_row;

/* Replaces the row that the run's revision has at this shape. */
bool cross_times_put(const run *run, const cross_row *row, error *err);

/* The rows that the run need not measure again: of its revision, GPU model, environment and link. */
typedef bool cross_row_visitor(const cross_row *row, void *context, error *err);
bool cross_times_visit_comparable(const run *run, l2_state l2, cross_row_visitor *visitor, void *context, error *err);

/*
 * Fills the list from the latest row of the family's revision, or of any under which this very variant has won here.
 * It may be empty.
 */
bool cross_times_of_winner(store *store, const family *family, const winner *winner, config_keys *keys,
                           cross_time_list *result, error *err);

/* For imports, within a writing transaction. A row that is older than the stored one is left out. */
bool cross_times_add_config(const run *run, int64_t number, const config *config, error *err);
bool cross_times_add(const run *run, const cross_row *row, const json_t *times_ns, int64_t at, error *err);

#endif
