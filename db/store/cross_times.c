#include "db/store/cross_times.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "db/store/records.h"
#include "db/store/sql.h"
#include "db/store/timestamp.h"

bool cross_times_add_config(const run *run, int64_t number, const config *config, error *err) {
    text key = {0};
    key_of_config(run->family, config, &key);
    bool ok = text_check(&key, err) && sql_run(run->store,
                                               SQL("INSERT OR IGNORE INTO timed_configs VALUES (?, ?, ?)",
                                                   value_int(run->id), value_int(number), value_string(key.data)),
                                               err);
    text_free(&key);
    return ok;
}

bool cross_times_add(const run *run, const cross_row *row, const json_t *times_ns, int64_t at, error *err) {
    int64_t problem_id = 0;
    TRY(records_put_problem(run, &row->shape, &problem_id, err));
    char *times = json_dumps(times_ns, JSON_COMPACT);
    TRY(times || error_out_of_memory(err));

    bool ok = sql_run(
        run->store,
        SQL("INSERT INTO cross_times (problem_id, l2, interconnect, revision_id, run_id, times_ns, searched, at) "
            "VALUES (?1, ?2, ?3, (SELECT revision_id FROM runs WHERE id = ?4), ?4, ?5, ?6, ?7) "
            "ON CONFLICT DO UPDATE SET run_id = ?4, times_ns = ?5, searched = ?6, at = ?7 "
            "WHERE (at, (SELECT uid FROM runs WHERE id = cross_times.run_id)) < (?7, ?8)",
            value_int(problem_id), value_string(l2_state_names[row->l2]),
            value_string(interconnect_names[run->interconnect]), value_int(run->id), value_string(times),
            value_bool(row->searched), value_int(at), value_string(run->uid.hex)),
        err);
    free(times);
    return ok;
}

/* A configuration that is new to the run gets the next number. */
static bool number_config(const run *run, const config *config, int64_t *number, error *err) {
    text key = {0};
    key_of_config(run->family, config, &key);
    sql query = SQL("SELECT coalesce(max(iif(config = ?2, number, NULL)), max(number) + 1, 0) "
                    "FROM timed_configs WHERE run_id = ?1",
                    value_int(run->id), value_string(key.data));
    bool ok = text_check(&key, err) && sql_integer(run->store, query, number, err);
    text_free(&key);
    return ok && cross_times_add_config(run, *number, config, err);
}

static bool put_numbered(const run *run, const cross_row *row, json_t *times_ns, error *err) {
    for (size_t i = 0; i < row->times.count; i++) {
        const cross_time *timed = &row->times.items[i];
        int64_t number = 0;
        TRY(number_config(run, &timed->config, &number, err));

        char name[24];
        snprintf(name, sizeof name, "%" PRId64, number);
        json_int_t time_ns = timed->time_us > 0 ? llround(fmax(1e3 * timed->time_us, 1)) : 0;
        TRY(json_object_set_new(times_ns, name, json_integer(time_ns)) == 0 || error_out_of_memory(err));
    }

    /* The row that it replaces may come from a machine whose clock runs ahead. */
    int64_t problem_id = 0;
    int64_t at = 0;
    TRY(records_put_problem(run, &row->shape, &problem_id, err));
    TRY(sql_integer(run->store,
                    SQL("SELECT max(?2, coalesce(max(at), 0) + 1) FROM cross_times WHERE problem_id = ?1",
                        value_int(problem_id), value_int(timestamp_now())),
                    &at, err));
    return cross_times_add(run, row, times_ns, at, err);
}

bool cross_times_put(const run *run, const cross_row *row, error *err) {
    TRY(run_begin_writing(run, err));
    json_t *times_ns = json_object();
    bool ok = times_ns ? put_numbered(run, row, times_ns, err) : error_out_of_memory(err);
    json_decref(times_ns);
    return store_end(run->store, ok, err);
}

/* Configurations that the family no longer lists are left out. */
static bool load_times(store *store, const family *family, int64_t row_id, config_keys *keys, cross_time_list *result,
                       error *err) {
    rows rows = sql_rows(store,
                         SQL("SELECT config, timed.value FROM cross_times CROSS JOIN json_each(times_ns) AS timed "
                             "CROSS JOIN timed_configs ON timed_configs.run_id = cross_times.run_id "
                             "AND number = CAST(timed.key AS INTEGER) WHERE cross_times.id = ?",
                             value_int(row_id)),
                         err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        cross_time timed = {.time_us = 1e-3 * row_real(&rows, 1)};
        ok = !config_keys_read(keys, family, row_string(&rows, 0), &timed.config) || array_push(result, timed, err);
    }
    return rows_close(&rows) && ok;
}

bool cross_times_visit_comparable(const run *run, l2_state l2, cross_row_visitor *visitor, void *context, error *err) {
    rows rows = sql_rows(run->store,
                         SQL("SELECT cross_times.id, shape, searched FROM cross_times JOIN runs ON runs.id = run_id "
                             "JOIN problems ON problems.id = problem_id WHERE l2 = ? "
                             "AND (runs.revision_id, runs.gpu_id, environment, runs.interconnect) IS "
                             "(SELECT revision_id, gpu_id, environment, interconnect FROM runs WHERE id = ?) "
                             "ORDER BY cross_times.id",
                             value_string(l2_state_names[l2]), value_int(run->id)),
                         err);
    config_keys keys = {0};
    cross_row row = {.l2 = l2};
    bool ok = true;
    while (ok && rows_next(&rows)) {
        row.searched = row_int(&rows, 2) != 0;
        row.times.count = 0;
        ok = !key_to_shape(run->family, row_string(&rows, 1), &row.shape) ||
             (load_times(run->store, run->family, row_integer(&rows, 0), &keys, &row.times, err) &&
              visitor(&row, context, err));
    }
    free(row.times.items);
    config_keys_free(&keys);
    return rows_close(&rows) && ok;
}

bool cross_times_of_winner(store *store, const family *family, const winner *winner, config_keys *keys,
                           cross_time_list *result, error *err) {
    int64_t row_id = 0;
    result->count = 0;
    TRY(sql_integer(store,
                    SQL("SELECT cross_times.id FROM cross_times CROSS JOIN runs AS timed ON timed.id = run_id "
                        "WHERE problem_id = ?1 AND l2 = ?2 AND cross_times.interconnect = ?3 AND timed.revision_id IN ("
                        "  SELECT id FROM revisions WHERE digest = ?5 UNION ALL"
                        "  SELECT revision_id FROM decisions JOIN runs ON runs.id = run_id"
                        "  WHERE problem_id = ?1 AND variant = ?4) ORDER BY at DESC LIMIT 1",
                        value_int(winner->problem_id), value_string(l2_state_names[winner->l2]),
                        value_string(interconnect_names[winner->interconnect]), value_string(winner->variant.hex),
                        value_string(family->revision_id.hex)),
                    &row_id, err));
    return row_id == 0 || load_times(store, family, row_id, keys, result, err);
}
