/* One variant on a problem's buffers: loaded, with scratch of its own, and captured in a graph. */
#ifndef TUNER_MEASURE_LOADED_VARIANT_H
#define TUNER_MEASURE_LOADED_VARIANT_H

#include "tuner/measure/problem_buffers.h"
#include "tuner/measure/timer.h"

typedef struct {
    const problem_buffers *buffers;
    plan *plan;
    struct executable *executable;
    device_array arrays[FAMILY_MAX_BUFFERS]; /* The problem's, and its scratch. */
    CUgraphExec graph;
} loaded_variant;

/* A variant that this GPU cannot hold is ERROR_LIMIT. The problem's buffers must outlive it. */
loaded_variant *loaded_variant_load(const problem_buffers *buffers, const config *config, error *err);
void loaded_variant_free(loaded_variant *variant);

/* After problem_buffers_move: follows the problem's buffers, takes its scratch elsewhere too, and renews its graph. */
bool loaded_variant_move(loaded_variant *variant, rng *places, error *err);

/* Runs it on one case, from fresh inputs, poisoned outputs and garbage in its scratch, and judges the result. */
bool loaded_variant_verify_case(const loaded_variant *variant, size_t case_index, check_result *result, error *err);

/* On every case, until one fails. It ends with the first, whose inputs are then in place for timing. */
bool loaded_variant_verify(const loaded_variant *variant, check_result *result, error *err);

timed_work loaded_variant_work(loaded_variant *variant);

/* Queues one step of its plan, outside the graph. */
bool loaded_variant_enqueue_step(const loaded_variant *variant, size_t step, error *err);

#endif
