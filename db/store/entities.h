/* The rows that results refer to: GPU models and problems. */
#ifndef DB_STORE_ENTITIES_H
#define DB_STORE_ENTITIES_H

#include "db/store/sql.h"
#include "kernels/model/problem.h"
#include "kernels/model/trial.h"

/* The `put` functions add what is missing. They, and they alone here, need a writing transaction. */

bool entities_put_gpu(store *store, const gpu_model *gpu, int64_t *gpu_id, error *err);
bool entities_put_problem(store *store, int64_t family_id, int64_t gpu_id, const char *shape_key, int64_t *problem_id,
                          error *err);

/* The id is 0 when nothing is stored about it. */
bool entities_find_gpu(store *store, const gpu_model *gpu, int64_t *gpu_id, error *err);
bool entities_find_problem(store *store, const problem *problem, int64_t *problem_id, error *err);

/* The model of this name that a stored run has joined, if it was measured elsewhere or `gpu` has no SM count. */
bool entities_find_gpu_of_run(store *store, const digest *uid, const gpu_model *gpu, int64_t *gpu_id, error *err);

bool entities_load_gpu(store *store, int64_t gpu_id, gpu_model *result, error *err);

/* From four columns: name, sm_count, compute_capability, shared_memory_limit. */
gpu_model row_gpu(const rows *rows, int first_column);

/* From four columns: time_us, spread_us, samples, disturbed. */
timing row_timing(const rows *rows, int first_column);

#endif
