/* Looks at the buffers after a run, on the device, and puts the first fault into words. */
#ifndef TUNER_MEASURE_OUTPUT_CHECK_H
#define TUNER_MEASURE_OUTPUT_CHECK_H

#include "tuner/measure/garbage.h"
#include "tuner/measure/gpu_session.h"

/* What one input case gives, and should lead to. Addresses are by buffer, and 0 where there is none. */
typedef struct {
    const input_case *input;
    fill fills[FAMILY_MAX_BUFFERS]; /* Of the inputs: with numbers, and never FILL_DEFAULT. */
    CUdeviceptr originals[FAMILY_MAX_BUFFERS];
    CUdeviceptr expected[FAMILY_MAX_BUFFERS];
    CUdeviceptr padding[FAMILY_MAX_BUFFERS]; /* A byte for each element. */
    bool expects_nan[FAMILY_MAX_BUFFERS];
    bool expects_only_nan[FAMILY_MAX_BUFFERS];
    error_bound bounds[FAMILY_MAX_BUFFERS];
    CUdeviceptr device_bounds; /* A copy of them. */
    bool lenient;
    bool reference_faulted; /* It crashed, wrote outside its buffers, or left an output unwritten. */
    bool is_unjudged;       /* Nothing is expected of these inputs, so only writes out of place are looked for. */
} case_data;

typedef struct {
    bool wrong;
    bool wrote_outside; /* It wrote outside its buffers, so any memory of this context may be damaged. */
    bool is_near_miss;  /* It is wrong, but by no more than rounding could explain. */
    error_line needed;  /* A tolerance that would admit that. Zero if the checker objects. */
    char reason[512];
} check_result;

/* Of one buffer: the first fault in each guard band, and in its content. */
typedef struct {
    uint64_t before;
    uint64_t after;
    error_search inside;
} buffer_faults;

typedef struct {
    const gpu_session *session;
    const family *family;
    const case_data *data;
    const garbage *garbage;     /* That the run started with. */
    const device_array *arrays; /* By buffer. Those at address 0 are passed over. */
    CUdeviceptr faults;         /* Room for a buffer_faults for each. */
} output_check;

/* Guard bands intact, inputs unchanged, outputs as expected. */
bool output_check_run(const output_check *check, check_result *result, error *err);

/* Every residual between 0 and 1. */
bool output_check_residuals(const output_check *check, check_result *result, error *err);

#endif
