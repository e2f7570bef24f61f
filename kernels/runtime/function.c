#include "kernels/runtime/function.h"

#include "kernels/compile/cubin.h"

static bool load_binary(const cuda_driver *cuda, const binary *compiled, function *result, error *err) {
    result->parameter_count = (size_t)cubin_resources(compiled).parameter_count;

    TRY(CUDA(cuda, err, cuModuleLoadData, &result->module, compiled->cubin));
    TRY(CUDA(cuda, err, cuModuleGetFunction, &result->handle, result->module, compiled->symbol));
    TRY(CUDA(cuda, err, cuFuncGetAttribute, &result->registers, CU_FUNC_ATTRIBUTE_NUM_REGS, result->handle));
    TRY(CUDA(cuda, err, cuFuncGetAttribute, &result->static_shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
             result->handle));
    return CUDA(cuda, err, cuFuncGetAttribute, &result->local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                result->handle);
}

bool function_load(const device *device, const compiler *compiler, const plan_kernel *kernel, function *result,
                   error *err) {
    *result = (function){0};
    binary compiled;
    TRY(compiler_get(compiler, kernel, device->environment.gpu.compute_capability, &compiled, err));
    bool ok = compiled.cubin_size > 0 ||
              error_set(err, ERROR_INVALID, "it does not compile:\n%s", log_first_error(compiled.log));
    ok = ok && (kernel->is_launcher ? shared_object_load(&compiled, &result->shared_object, err)
                                    : load_binary(&device->cuda, &compiled, result, err));
    binary_free(&compiled);
    return ok;
}

void function_unload(const device *device, function *function) {
    shared_object_unload(&function->shared_object);
    if (function->module) {
        device->cuda.cuModuleUnload(function->module);
        function->module = NULL;
    }
}
