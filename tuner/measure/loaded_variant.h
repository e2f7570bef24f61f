/* One variant on a problem's buffers: loaded, with scratch of its own, and captured in a graph. */
#ifndef TUNER_MEASURE_LOADED_VARIANT_H
#define TUNER_MEASURE_LOADED_VARIANT_H

#include "tuner/measure/problem_buffers.h"
#include "tuner/measure/timer.h"

typedef struct {
    const problem_buffers *buffers;
    const plan *plan;
    plan *own_plan; /* NULL if that is borrowed. */
    struct executable *executable;
    device_array arrays[FAMILY_MAX_BUFFERS]; /* The problem's, and its scratch. */
    CUgraphExec graph;                       /* Only with a plan of its own. */
} loaded_variant;

/* A variant that this GPU cannot hold is ERROR_LIMIT. The problem's buffers must outlive it. */
loaded_variant *loaded_variant_load(const problem_buffers *buffers, const config *config, error *err);

/* Any plan of the problem, which must outlive it, on any arrays. It allocates the scratch that those lack. */
loaded_variant *loaded_variant_load_plan(const problem_buffers *buffers, const plan *plan, const device_array *arrays,
                                         error *err);
void loaded_variant_free(loaded_variant *variant);

/* After problem_buffers_move: follows the problem's buffers, takes its scratch elsewhere too, and renews its graph. */
bool loaded_variant_move(loaded_variant *variant, rng *places, error *err);

/* Queues garbage on the chip, wherever its kernels could read some. Any other kernel may overwrite it. */
bool loaded_variant_poison_chip(const loaded_variant *variant, const garbage *garbage, error *err);

/* Queues its plan, or one step of it. */
bool loaded_variant_enqueue(const loaded_variant *variant, error *err);
bool loaded_variant_enqueue_step(const loaded_variant *variant, size_t step, error *err);

/* Runs it once, from fresh inputs and this garbage, and judges the result. */
bool loaded_variant_run(const loaded_variant *variant, const case_data *data, garbage garbage, check_result *result,
                        error *err);

/* On every case, until one fails. It ends with the first, whose inputs are then in place for timing. */
bool loaded_variant_verify(const loaded_variant *variant, check_result *result, error *err);

timed_work loaded_variant_work(loaded_variant *variant);

#endif
