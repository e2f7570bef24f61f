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
    size_t parameter_count;
} function;

/* Compiles it unless it is in the cache. Unload the result even on failure. */
bool function_load(const device *device, const compiler *compiler, const plan_kernel *kernel, function *result,
                   error *err);
void function_unload(const device *device, function *function);

#endif
