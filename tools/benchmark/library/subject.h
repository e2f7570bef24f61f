/* A family at one shape, prepared through libtuner, with buffers to call it on. */
#ifndef TOOLS_BENCHMARK_LIBRARY_SUBJECT_H
#define TOOLS_BENCHMARK_LIBRARY_SUBJECT_H

#include "api/c/tuner.h"
#include "kernels/plan/plan.h"
#include "kernels/runtime/device.h"

typedef struct {
    const device *device;
    text shape;
    tuner_plan *prepared;
    double stored_us; /* 0 unless the winner was measured at this very shape. */

    plan *plan; /* The same variant, for launching it without the library. */
    CUdeviceptr buffers[FAMILY_MAX_BUFFERS];
    void *operands[FAMILY_MAX_BUFFERS];
    tuner_call call;
} subject;

/* Close the result even on failure. */
bool subject_open(tuner_results *results, const device *device, const family *family, const shape *shape,
                  subject *result, error *err);
void subject_close(subject *subject);

/* Takes a subject, as device_capture's callback does. */
bool subject_call(void *context, error *err);

#endif
