/* One kernel, loaded on a device. */
#ifndef KERNELS_RUNTIME_FUNCTION_H
#define KERNELS_RUNTIME_FUNCTION_H

#include "kernels/compile/compiler.h"
#include "kernels/runtime/device.h"

typedef struct {
    CUmodule module;
    CUfunction handle;
    int registers;
    int local_bytes;
    int static_shared_bytes;
    int max_threads;
    size_t parameter_count;
} function;

/* Compiles it unless it is in the cache. Unload the result even on failure. */
bool function_load(const device *device, const compiler *compiler, const plan_kernel *kernel, function *result,
                   error *err);
void function_unload(const device *device, function *function);

/*
 * Readies the function for a launch, and gives the first extent of its grid. A launch that asks too much of this
 * kernel is ERROR_LIMIT; one whose arguments are not the kernel's parameters, ERROR_INVALID.
 */
bool function_admit(const device *device, const function *function, const plan_launch *launch, unsigned *grid_width,
                    error *err);

/* Where a launch goes, and what only loading could tell about it. */
typedef struct {
    CUstream stream;
    unsigned grid_width;
    int priority;
    bool may_start_early;
} launch_site;

enum {
    LAUNCH_MAX_ATTRIBUTES = 4
};

/* The result points to `attributes`. */
CUlaunchConfig launch_configure(const plan_launch *launch, const launch_site *site, CUlaunchAttribute *attributes);

/* `buffers` has the address of each of the plan's buffers. */
bool function_launch(const device *device, const function *function, const plan *plan, const plan_launch *launch,
                     const launch_site *site, const CUdeviceptr *buffers, error *err);

#endif
