/* One variant on a workbench: loaded, with scratch of its own, and captured in a graph. */
#ifndef TUNER_MEASURE_CONTENDER_H
#define TUNER_MEASURE_CONTENDER_H

#include "tuner/measure/timer.h"
#include "tuner/measure/workbench.h"

typedef struct {
    const workbench *bench;
    plan *plan;
    struct executable *executable;
    device_array arrays[FAMILY_MAX_BUFFERS]; /* The bench's, and its scratch. */
    CUgraphExec graph;
} contender;

/* A variant that this GPU cannot hold is ERROR_LIMIT. The workbench must outlive it. */
contender *contender_load(const workbench *bench, const config *config, error *err);
void contender_free(contender *contender);

/* After workbench_move: follows the bench's buffers, takes its scratch elsewhere too, and renews its graph. */
bool contender_move(contender *contender, rng *places, error *err);

/* Runs it on one case, from fresh inputs, poisoned outputs and garbage in its scratch, and judges the result. */
bool contender_verify_case(const contender *contender, size_t case_index, verdict *result, error *err);

/* On every case, until one fails. It ends with the first, whose inputs are then in place for timing. */
bool contender_verify(const contender *contender, verdict *result, error *err);

timed_work contender_work(contender *contender);

/* Queues one step of its plan, outside the graph. */
bool contender_enqueue_step(const contender *contender, size_t step, error *err);

#endif
