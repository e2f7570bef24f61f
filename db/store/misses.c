#include "db/store/misses.h"

#include <stdlib.h>

#include "base/chars.h"
#include "base/json_text.h"
#include "db/store/sql.h"
#include "db/store/timestamp.h"

static bool add_item(miss_list *list, json_t *item, error *err) {
    miss added = {0};
    const char *l2 = NULL;
    json_t *shape = NULL;
    json_int_t count = 0;
    bool is_whole = json_unpack(item, "{ss ss si so ss sI}", "family", &added.family, "gpu", &added.gpu, "sm_count",
                                &added.sm_count, "shape", &shape, "l2", &l2, "count", &count) == 0;
    int state = is_whole ? string_index(l2, l2_state_names, L2_STATE_COUNT) : -1;
    if (state < 0) {
        return true;
    }
    added.l2 = (l2_state)state;
    added.count = count;

    text key = {0};
    text_append_json(&key, shape);
    added.shape_key = text_check(&key, err) ? arena_string(&list->arena, key.data, err) : NULL;
    text_free(&key);
    TRY(added.shape_key);
    TRY(added.family = arena_string(&list->arena, added.family, err));
    TRY(added.gpu = arena_string(&list->arena, added.gpu, err));
    return array_push(&list->all, added, err);
}

bool miss_list_add_json(miss_list *list, const json_t *items, error *err) {
    for (size_t i = 0; i < json_array_size(items); i++) {
        TRY(add_item(list, json_array_get(items, i), err));
    }
    return true;
}

void miss_list_free(miss_list *list) {
    free(list->all.items);
    arena_free(&list->arena);
    *list = (miss_list){0};
}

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
    int64_t rows = 0;
    TRY(ok && sql_run(store, SQL("DELETE FROM misses WHERE last_at < ?", value_int(oldest)), err));
    TRY(sql_integer(store, SQL_PLAIN("SELECT count(*) FROM misses"), &rows, err));
    return rows <= MISSES_MAX_ROWS ||
           sql_run(store,
                   SQL("DELETE FROM misses WHERE rowid IN (SELECT rowid FROM misses ORDER BY row_number() OVER "
                       "(PARTITION BY gpu ORDER BY count DESC, last_at DESC) DESC, count, last_at LIMIT ?)",
                       value_int(rows - MISSES_MAX_ROWS)),
                   err);
}

bool misses_add(store *store, const miss *misses, size_t count, error *err) {
    return store_begin(store, STORE_WRITE, err) && store_end(store, add_and_trim(store, misses, count, err), err);
}

json_t *misses_list(store *store, const miss_filter *filter, int64_t skipped, int64_t limit, error *err) {
    return sql_list(
        store,
        SQL("SELECT family, gpu, sm_count, shape AS 'shape:json', l2, count, last_at AS 'last_at:time' FROM misses "
            "WHERE (?1 IS NULL OR family = ?1) AND (?2 IS NULL OR gpu = ?2) AND NOT EXISTS ("
            "  SELECT 1 FROM families CROSS JOIN gpus"
            "  JOIN problems ON family_id = families.id AND gpu_id = gpus.id AND problems.shape = misses.shape"
            "  JOIN winners ON winners.problem_id = problems.id AND winners.l2 = misses.l2"
            "  JOIN decisions ON decisions.id = decision_id AND kind != 'failed'"
            "  WHERE families.name = misses.family AND gpus.name = misses.gpu AND misses.sm_count IN (0, gpus.sm_count)"
            ") ORDER BY count DESC, last_at DESC, rowid LIMIT ?3 OFFSET ?4",
            value_string(filter->family), value_string(filter->gpu), value_int(limit), value_int(skipped)),
        err);
}

bool misses_load(store *store, miss_list *result, error *err) {
    json_t *items = misses_list(store, &(miss_filter){0}, 0, MISSES_MAX_ROWS, err);
    bool ok = items && miss_list_add_json(result, items, err);
    json_decref(items);
    return ok;
}
