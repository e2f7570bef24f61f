#include "api/c/context.h"

#include <stdlib.h>

bool context_identify(const cuda_driver *cuda, int ordinal, context *result, error *err) {
    *result = (context){.device.cuda = *cuda, .lock = PTHREAD_MUTEX_INITIALIZER};
    device *device = &result->device;

    if (ordinal >= 0) {
        TRY(device_find(cuda, ordinal, &device->handle, err));
        TRY(CUDA(cuda, err, cuDevicePrimaryCtxRetain, &device->context, device->handle));
        result->retained = true;
    } else {
        TRY(CUDA(cuda, err, cuCtxGetCurrent, &device->context));
        if (!device->context) {
            return error_set(err, ERROR_INVALID,
                             "this thread has no CUDA context; call cudaSetDevice first, or give the option device=0");
        }
        TRY(CUDA(cuda, err, cuCtxGetDevice, &device->handle));
    }
    return CUDA(cuda, err, cuCtxGetId, device->context, &result->id);
}

bool context_complete(context *context, error *err) {
    device *device = &context->device;
    gpu_model *gpu = &device->environment.gpu;
    TRY(device_describe(&device->cuda, device->handle, &device->environment, err));
    gpu->sm_count = cuda_context_sm_count(&device->cuda, device->context, gpu->sm_count);

    context_scope scope;
    bool ok = context_enter(context, &scope, err) && context_allow_allocation(&scope, err) &&
              CUDA(&device->cuda, err, cuStreamCreate, &device->stream, CU_STREAM_NON_BLOCKING);
    context_leave(&scope);
    return ok;
}

void context_release(context *context) {
    if (context->pool) {
        context->device.cuda.cuMemPoolDestroy(context->pool);
    }
    free(context->loaded.items);
    context->device.context = context->retained ? context->device.context : NULL;
    device_close(&context->device);
}

bool context_enter(const context *context, context_scope *result, error *err) {
    const cuda_driver *cuda = &context->device.cuda;
    *result = (context_scope){.cuda = cuda, .mode = CU_STREAM_CAPTURE_MODE_RELAXED};

    CUcontext current = NULL;
    TRY(CUDA(cuda, err, cuCtxGetCurrent, &current));
    if (current == context->device.context) {
        return true;
    }
    result->pushed = CUDA(cuda, err, cuCtxPushCurrent, context->device.context);
    return result->pushed;
}

bool context_allow_allocation(context_scope *scope, error *err) {
    scope->relaxed = scope->relaxed || CUDA(scope->cuda, err, cuThreadExchangeStreamCaptureMode, &scope->mode);
    return scope->relaxed;
}

void context_leave(context_scope *scope) {
    if (scope->relaxed) {
        scope->cuda->cuThreadExchangeStreamCaptureMode(&scope->mode);
    }
    if (scope->pushed) {
        scope->cuda->cuCtxPopCurrent(&(CUcontext){NULL});
    }
}
