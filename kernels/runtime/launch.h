/* One launch of a plan, in the form that the driver takes. */
#ifndef KERNELS_RUNTIME_LAUNCH_H
#define KERNELS_RUNTIME_LAUNCH_H

#include "kernels/plan/limits.h"
#include "kernels/runtime/driver.h"

typedef struct {
    CUfunction function;
    CUlaunchConfig config; /* Without a stream. It points to `attributes`, so the struct is not moved. */
    CUlaunchAttribute attributes[LAUNCH_OPTION_COUNT];
    bool starts_early; /* The last attribute then says so. */
} loaded_launch;

/*
 * Readies the kernel for this launch, which may start early only if it `follows_kernel` in its lane. A launch that
 * asks too much of the kernel or the GPU is ERROR_LIMIT.
 */
bool launch_load(const cuda_driver *cuda, const gpu_model *gpu, const plan_launch *launch, CUfunction function,
                 bool follows_kernel, loaded_launch *result, error *err);

/* `addresses` is what the driver takes. It points into `values`. */
typedef struct {
    union {
        unsigned char bytes[PLAN_MAX_ARGUMENT_BYTES];
        CUtensorMap most_aligned;
    } values;
    void *addresses[STEP_MAX_ARGUMENTS];
} argument_list;

/* `buffers` has the address of each of the plan's buffers. */
bool launch_encode_arguments(const cuda_driver *cuda, const plan *plan, const plan_launch *launch,
                             const CUdeviceptr *buffers, argument_list *result, error *err);

static inline CUdeviceptr pointer_address(plan_pointer pointer, const CUdeviceptr *buffers) {
    return buffers[pointer.buffer] + pointer.offset_bytes;
}

#endif
