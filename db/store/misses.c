#include "db/store/misses.h"

#include "db/store/sql.h"
#include "db/store/timestamp.h"

static bool add_and_trim(store *store, const miss *misses, size_t count, error *err) {
    int64_t now = timestamp_now();
    bool ok = true;
    for (const miss *miss = misses; ok && miss < misses + count; miss++) {
        ok = sql_run(
            store,
            SQL("INSERT INTO misses (family, gpu, sm_count, shape, l2, count, last_at) "
                "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE SET count = count + ?6, last_at = ?7",
                value_string(miss->family), value_string(miss->gpu), value_int(miss->sm_count),
                value_string(miss->shape_key), value_string(l2_state_names[miss->l2]), value_int(miss->count),
                value_int(now)),
            err);
    }

    int64_t oldest = now - INT64_C(1000000) * 86400 * MISSES_MAX_AGE_DAYS;
    return ok && sql_run(store, SQL("DELETE FROM misses WHERE last_at < ?", value_int(oldest)), err) &&
           sql_run(store,
                   SQL("DELETE FROM misses WHERE rowid IN (SELECT rowid FROM misses ORDER BY count, last_at "
                       "LIMIT max(0, (SELECT count(*) FROM misses) - ?))",
                       value_int(MISSES_MAX_ROWS)),
                   err);
}

bool misses_add(store *store, const miss *misses, size_t count, error *err) {
    return store_begin(store, STORE_WRITE, err) && store_end(store, add_and_trim(store, misses, count, err), err);
}

json_t *misses_list(store *store, const char *family, int64_t limit, error *err) {
    return sql_list(
        store,
        SQL("SELECT family, gpu, sm_count, shape AS 'shape:json', l2, count, last_at AS 'last_at:time' FROM misses "
            "WHERE (?1 IS NULL OR family = ?1) AND NOT EXISTS ("
            "  SELECT 1 FROM families CROSS JOIN gpus"
            "  JOIN problems ON family_id = families.id AND gpu_id = gpus.id AND problems.shape = misses.shape"
            "  JOIN winners ON winners.problem_id = problems.id AND winners.l2 = misses.l2"
            "  JOIN decisions ON decisions.id = decision_id AND kind != 'failed'"
            "  WHERE families.name = misses.family AND gpus.name = misses.gpu AND misses.sm_count IN (0, gpus.sm_count)"
            ") ORDER BY count DESC, last_at DESC LIMIT ?2",
            value_string(family), value_int(limit)),
        err);
}
