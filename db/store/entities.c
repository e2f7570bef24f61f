#include "db/store/entities.h"

#include "base/chars.h"
#include "db/store/keys.h"

bool entities_find_gpu(store *store, const gpu_model *gpu, int64_t *gpu_id, error *err) {
    return sql_integer(store,
                       SQL("SELECT id FROM gpus WHERE name = ?1 "
                           "AND (sm_count = ?2 OR (?2 = 0 AND (SELECT count(*) FROM gpus WHERE name = ?1) = 1))",
                           value_string(gpu->name), value_int(gpu->sm_count)),
                       gpu_id, err);
}

bool entities_find_gpu_of_run(store *store, const digest *uid, const gpu_model *gpu, int64_t *gpu_id, error *err) {
    return sql_integer(store,
                       SQL("SELECT gpu_id FROM runs JOIN gpus ON gpus.id = gpu_id "
                           "WHERE uid = ? AND name = ? AND (? = 0 OR runs.environment = '')",
                           value_string(uid->hex), value_string(gpu->name), value_int(gpu->sm_count)),
                       gpu_id, err);
}

/* Another tuner's results name a model without its SM count. They join the one model of that name, now or later. */
bool entities_put_gpu(store *store, const gpu_model *gpu, int64_t *gpu_id, error *err) {
    sql add = SQL("INSERT INTO gpus (name, sm_count, compute_capability, shared_memory_limit) VALUES (?, ?, ?, ?) "
                  "RETURNING id",
                  value_string(gpu->name), value_int(gpu->sm_count), value_int(gpu->compute_capability),
                  value_int(gpu->shared_memory_limit));
    sql complete = {"UPDATE gpus SET sm_count = ?2, compute_capability = ?3, shared_memory_limit = ?4 "
                    "WHERE name = ?1 AND sm_count = 0 AND (SELECT count(*) FROM gpus WHERE name = ?1) = 1 RETURNING id",
                    add.arguments, add.argument_count};
    return entities_find_gpu(store, gpu, gpu_id, err) && (*gpu_id != 0 || sql_integer(store, complete, gpu_id, err)) &&
           (*gpu_id != 0 || sql_integer(store, add, gpu_id, err));
}

bool entities_put_problem(store *store, int64_t family_id, int64_t gpu_id, const char *shape_key, int64_t *problem_id,
                          error *err) {
    sql find = SQL("SELECT id FROM problems WHERE family_id = ? AND gpu_id = ? AND shape = ?", value_int(family_id),
                   value_int(gpu_id), value_string(shape_key));
    sql add = {"INSERT INTO problems (family_id, gpu_id, shape) VALUES (?, ?, ?)", find.arguments, find.argument_count};
    return sql_integer(store, find, problem_id, err) && (*problem_id != 0 || sql_insert(store, add, problem_id, err));
}

bool entities_find_problem(store *store, const problem *problem, int64_t *problem_id, error *err) {
    text shape = {0};
    key_of_shape(problem->family, &problem->shape, &shape);
    bool ok = text_check(&shape, err) &&
              sql_integer(store,
                          SQL("SELECT id FROM problems WHERE family_id = (SELECT id FROM families WHERE name = ?) "
                              "AND gpu_id = (SELECT id FROM gpus WHERE name = ? AND sm_count = ?) AND shape = ?",
                              value_string(problem->family->name), value_string(problem->gpu.name),
                              value_int(problem->gpu.sm_count), value_string(shape.data)),
                          problem_id, err);
    text_free(&shape);
    return ok;
}

bool entities_load_gpu(store *store, int64_t gpu_id, gpu_model *result, error *err) {
    rows rows = sql_rows(
        store,
        SQL("SELECT name, sm_count, compute_capability, shared_memory_limit FROM gpus WHERE id = ?", value_int(gpu_id)),
        err);
    *result = rows_next(&rows) ? row_gpu(&rows, 0) : (gpu_model){0};
    return rows_close(&rows);
}

gpu_model row_gpu(const rows *rows, int first_column) {
    gpu_model gpu = {
        .sm_count = row_int(rows, first_column + 1),
        .compute_capability = row_int(rows, first_column + 2),
        .shared_memory_limit = row_int(rows, first_column + 3),
    };
    string_copy(gpu.name, sizeof gpu.name, row_string(rows, first_column));
    return gpu;
}

timing row_timing(const rows *rows, int first_column) {
    return (timing){
        .time_us = row_real(rows, first_column),
        .spread_us = row_real(rows, first_column + 1),
        .samples = row_int(rows, first_column + 2),
        .disturbed = row_int(rows, first_column + 3) != 0,
    };
}
