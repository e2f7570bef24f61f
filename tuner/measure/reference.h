/* Makes the inputs of a case, and has the reference say what they should lead to. */
#ifndef TUNER_MEASURE_REFERENCE_H
#define TUNER_MEASURE_REFERENCE_H

#include "tuner/measure/problem_buffers.h"

/* One input, freshly filled, before the case's steps run. */
typedef struct {
    const problem_buffers *buffers;
    const buffer *buffer;
    device_array array;
    fill fill; /* With numbers, and never FILL_DEFAULT. */
    uint64_t seed;
} filled_input;

/* Inputs other than the manifest's. */
typedef struct {
    uint64_t seed;                                         /* From 1. */
    bool (*change)(const filled_input *input, error *err); /* May be NULL. */
    bool inputs_only;                                      /* Nothing is expected of them. */
} input_variation;

/*
 * `variation` is NULL for the case as it is stated. A reference that fails its own check is ERROR_INVALID, or
 * ERROR_DEVICE if it may have damaged memory. Free the result even on failure.
 */
bool case_data_make(const problem_buffers *buffers, size_t case_index, const input_variation *variation,
                    case_data *result, error *err);
void case_data_free(const problem_buffers *buffers, case_data *data);

/* Runs the reference, freshly loaded, on `arrays`, and waits for it. */
bool reference_run(const problem_buffers *buffers, const device_array *arrays, const garbage *garbage, error *err);

/* Stages a run, and judges the reference on it as a variant would be. */
bool reference_check(const problem_buffers *buffers, const case_data *data, garbage garbage, check_result *result,
                     error *err);

#endif
