/* Turns rows of the view `decision_details` into winners, for this folder alone. */
#ifndef DB_STORE_DECISION_ROWS_H
#define DB_STORE_DECISION_ROWS_H

#include "db/store/keys.h"
#include "db/store/sql.h"
#include "db/store/winners.h"

/* A query may add columns of its own, from DECISION_COLUMN_COUNT on. */
#define SELECT_DECISION                                                                                                \
    "SELECT id, problem_id, gpu, sm_count, compute_capability, shared_memory_limit, shape, l2, interconnect, kind, "   \
    "at, config, time_us, spread_us, samples, disturbed, default_time_us, variant, environment, revision, "            \
    "environment IN ('', newest_environment), card_uuid, verified, evidence, pinned, failing "
enum {
    DECISION_COLUMN_COUNT = 26
};

/* Start from {.family = family}. */
typedef struct {
    const family *family;
    config_keys configs;
} decision_reader;

/* False when the family no longer lists the row's shape or configuration. The result is filled either way. */
bool decision_read(decision_reader *reader, const rows *rows, winner *result);
void decision_reader_free(decision_reader *reader);

#endif
