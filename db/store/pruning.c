#include "db/store/pruning.h"

#include "db/store/connection.h"
#include "db/store/sql.h"
#include "db/store/timestamp.h"
#include "db/store/wal.h"

/* A run with no end is going on, or was killed. One that goes on numbers its trials from those it has stored. */
static const int64_t longest_run_us = INT64_C(1000000) * 86400 * 7;
#define ENDED_RUNS "(SELECT id FROM runs WHERE finished_at IS NOT NULL OR started_at < ?2)"

static bool delete_rows(store *store, sql deletion, int64_t *count, error *err) {
    return sql_run(store, deletion, err) && sql_integer(store, SQL_PLAIN("SELECT changes()"), count, err);
}

static bool delete_old(store *store, int64_t before, pruning *result, error *err) {
    value old = value_int(before);
    value abandoned = value_int(timestamp_now() - longest_run_us);
    TRY(delete_rows(store,
                    SQL("DELETE FROM trials WHERE max(at, stored_at) < ?1 AND run_id IN " ENDED_RUNS, old, abandoned),
                    &result->trials, err));
    TRY(delete_rows(store, SQL("DELETE FROM jobs WHERE finished_at < ?", old), &result->jobs, err));
    TRY(delete_rows(store,
                    SQL("DELETE FROM reports WHERE max(at, stored_at) < ? AND at < (SELECT max(at) FROM reports)", old),
                    &result->reports, err));
    TRY(sql_run(store, SQL("DELETE FROM ranges WHERE at < ? AND run_id NOT IN (SELECT run_id FROM latest_ranges)", old),
                err));
    TRY(sql_run(store,
                SQL("DELETE FROM timed_configs WHERE run_id IN " ENDED_RUNS
                    " AND run_id NOT IN (SELECT run_id FROM cross_times)",
                    old, abandoned),
                err));
    return sql_run(store,
                   SQL("DELETE FROM runs WHERE started_at < ?1 AND id IN " ENDED_RUNS " AND id NOT IN (SELECT run_id "
                       "FROM trials UNION SELECT run_id FROM decisions UNION SELECT run_id FROM verdicts "
                       "UNION SELECT run_id FROM timed_configs UNION SELECT run_id FROM cross_times "
                       "UNION SELECT run_id FROM ranges)",
                       old, abandoned),
                   err);
}

/* Each night's timing of a winner carries its profile along. The last copy stays, and so does the one that won. */
static bool drop_copied_profiles(store *store, int64_t before, error *err) {
    return sql_run(store,
                   SQL("UPDATE decisions SET profile = NULL WHERE kind = 'retimed' AND at < ? AND profile IS NOT NULL "
                       "AND id NOT IN (SELECT decision_id FROM winners) AND EXISTS (SELECT 1 FROM decisions AS later "
                       "  WHERE later.problem_id = decisions.problem_id AND later.l2 = decisions.l2"
                       "  AND later.at > decisions.at AND later.profile = decisions.profile)",
                       value_int(before)),
                   err);
}

static bool measure(store *store, int64_t *bytes, error *err) {
    return sql_integer(store, SQL_PLAIN("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"),
                       bytes, err);
}

/* A few free pages are not worth rewriting the file for: tomorrow's trials will fill them. */
static bool shrink(store *store, error *err) {
    int64_t worth_it = 0;
    if (!sql_integer(store,
                     SQL_PLAIN("SELECT 10 * freelist_count > page_count FROM pragma_freelist_count, pragma_page_count"),
                     &worth_it, err)) {
        return false;
    }
    bool ok = !worth_it || connection_execute(store, "VACUUM", err);
    wal_release_room(store);
    return ok;
}

bool store_prune(store *store, int64_t before, pruning *result, error *err) {
    *result = (pruning){0};
    TRY(measure(store, &result->bytes_before, err));
    TRY(store_begin(store, STORE_WRITE, err));
    TRY(store_end(store, delete_old(store, before, result, err) && drop_copied_profiles(store, before, err), err));
    return shrink(store, err) && measure(store, &result->bytes_after, err);
}
