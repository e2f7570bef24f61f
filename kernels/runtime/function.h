/* One kernel, loaded on a device; or a launcher, which has only its `shared_object`. */
#ifndef KERNELS_RUNTIME_FUNCTION_H
#define KERNELS_RUNTIME_FUNCTION_H

#include "kernels/compile/compiler.h"
#include "kernels/runtime/device.h"
#include "kernels/runtime/shared_object.h"

typedef struct {
    CUmodule module;
    CUfunction handle;
    int registers;
    int local_bytes;
    int static_shared_bytes;
    size_t parameter_count;
    shared_object shared_object;
} function;

/* Compiles it unless it is in the cache. Unload the result even on failure. */
bool function_load(const device *device, const compiler *compiler, const plan_kernel *kernel, function *result,
                   error *err);
void function_unload(const device *device, function *function);

#endif
