/* Looks at the buffers after a run, on the device, and puts the first fault into words. */
#ifndef TUNER_MEASURE_OUTPUT_CHECK_H
#define TUNER_MEASURE_OUTPUT_CHECK_H

#include "tuner/measure/gpu_session.h"

/* What one input case gives, and should lead to. Addresses are by buffer, and 0 where there is none. */
typedef struct {
    const input_case *input;
    CUdeviceptr originals[FAMILY_MAX_BUFFERS];
    CUdeviceptr expected[FAMILY_MAX_BUFFERS];
    double absolute; /* The tolerance, with its scale worked in. */
    double relative;
} case_data;

typedef struct {
    bool wrong;
    bool wrote_outside; /* It wrote outside its buffers, so any memory of this context may be damaged. */
    char reason[512];
} check_result;

/* The room on the device that an output check needs for its findings. */
enum {
    OUTPUT_CHECK_BYTES = FAMILY_MAX_BUFFERS * 3 * sizeof(uint64_t)
};

typedef struct {
    const gpu_session *session;
    const family *family;
    const case_data *data;
    const device_array *arrays; /* By buffer. Those at address 0 are passed over. */
    CUdeviceptr findings;
} output_check;

/* Guard bands intact, inputs unchanged, outputs as expected. */
bool output_check_run(const output_check *check, check_result *result, error *err);

/* Every residual between 0 and 1. */
bool output_check_residuals(const output_check *check, check_result *result, error *err);

#endif
