/* Looks at the buffers after a run, on the device, and puts the first fault into words. */
#ifndef TUNER_MEASURE_INSPECTION_H
#define TUNER_MEASURE_INSPECTION_H

#include "tuner/measure/rig.h"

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
    bool trespassed; /* It wrote outside its buffers, so any memory of this context may be damaged. */
    char reason[512];
} verdict;

/* The room on the device that an inspection needs for its findings. */
enum {
    INSPECTION_BYTES = FAMILY_MAX_BUFFERS * 3 * sizeof(uint64_t)
};

typedef struct {
    const rig *rig;
    const family *family;
    const case_data *data;
    const device_array *arrays; /* By buffer. Those at address 0 are passed over. */
    CUdeviceptr findings;
} inspection;

/* Guard bands intact, inputs unchanged, outputs as expected. */
bool inspect_run(const inspection *inspection, verdict *result, error *err);

/* Every residual between 0 and 1. */
bool inspect_residuals(const inspection *inspection, verdict *result, error *err);

#endif
