/* A plan's arguments as the bytes that a kernel receives. */
#ifndef KERNELS_RUNTIME_ARGUMENTS_H
#define KERNELS_RUNTIME_ARGUMENTS_H

#include "kernels/plan/plan.h"
#include "kernels/runtime/device.h"

/* Hosts and GPUs are little-endian, so a narrower integer is the start of `integer`. */
typedef union {
    CUdeviceptr pointer;
    int64_t integer;
    float f32;
    double f64;
    CUtensorMap tensor_map;
} argument_storage;

/* `addresses` is what the driver takes. It points into `values`. */
typedef struct {
    argument_storage values[STEP_MAX_ARGUMENTS];
    void *addresses[STEP_MAX_ARGUMENTS];
} argument_list;

bool arguments_encode(const device *device, const plan *plan, const plan_launch *launch, const CUdeviceptr *buffers,
                      argument_list *result, error *err);

/* Fails with ERROR_INVALID unless the launch has an argument for each of the kernel's parameters, of the same size. */
bool arguments_match(const device *device, CUfunction function, size_t parameter_count, const plan_launch *launch,
                     error *err);

#endif
