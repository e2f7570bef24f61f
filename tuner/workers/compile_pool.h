/* Worker processes that fill the compile cache. One slow or crashing compile holds up nothing but itself. */
#ifndef TUNER_WORKERS_COMPILE_POOL_H
#define TUNER_WORKERS_COMPILE_POOL_H

#include "kernels/compile/compiler.h"
#include "kernels/model/trial.h"

enum {
    COMPILE_POOL_MAX_WORKERS = 256
};

typedef struct compile_pool compile_pool;

/* A kernel that was asked for. It belongs to the pool, and is shared by all who ask for the same. */
typedef struct {
    bool done;
    outcome outcome;        /* OUTCOME_OK, OUTCOME_COMPILE_ERROR or OUTCOME_TIMEOUT. */
    const char *detail;     /* Of a failure. */
    bool is_transient;      /* The compiler was killed or lacked memory, twice. Another day it may succeed. */
    compiler_kind built_by; /* Of a success. */
} compile_job;

/* The jobs of one plan. Start from {0}, and free the items. */
typedef ARRAY(const compile_job *) compile_batch;

typedef struct {
    size_t compiled;
    size_t cached;
    double busy_s; /* Of all workers together. */
} compile_totals;

/* One per processor that this process may use. */
size_t compile_pool_default_workers(void);

/* Every family whose kernels it will compile must be loaded first, and outlive it, as must the compiler. */
compile_pool *compile_pool_create(const compiler *compiler, size_t workers, double limit_s, error *err);
void compile_pool_free(compile_pool *pool);

/* Adds the plan's kernels to the batch, and queues those that are not in the cache. */
bool compile_pool_submit(compile_pool *pool, const plan *plan, int compute_capability, compile_batch *batch,
                         error *err);

/* Whether submitting the plan would queue nothing. It queues nothing itself. */
bool compile_pool_has_all(compile_pool *pool, const plan *plan, int compute_capability, bool *result, error *err);

/* Hands out jobs and takes in results. Returns when one is done, `also_await` (or -1) is readable, or soon anyway. */
bool compile_pool_advance(compile_pool *pool, int also_await, error *err);

/* Forgets the jobs that have not started; submitting one again queues it again. */
void compile_pool_drop_queue(compile_pool *pool);

/* Whether a job submitted now would start at once. */
bool compile_pool_has_room(const compile_pool *pool);
compile_totals compile_pool_totals(const compile_pool *pool);

/* A batch is settled when every job is done, or one has failed. The second gives that one, or NULL. */
bool compile_batch_is_settled(const compile_batch *batch);
const compile_job *compile_batch_failure(const compile_batch *batch);

#endif
