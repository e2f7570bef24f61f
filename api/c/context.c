#include "api/c/context.h"

bool context_identify(const cuda_driver *cuda, int ordinal, context *result, error *err) {
    *result = (context){.device.cuda = *cuda};
    device *device = &result->device;

    bool ok = false;
    if (ordinal >= 0) {
        ok = device_find(cuda, ordinal, &device->handle, err) &&
             CUDA(cuda, err, cuDevicePrimaryCtxRetain, &device->context, device->handle);
        result->retained = ok;
    } else {
        ok = CUDA(cuda, err, cuCtxGetCurrent, &device->context) &&
             (device->context ||
              error_set(err, ERROR_INVALID,
                        "this thread has no CUDA context; call cudaSetDevice first, or give the option device=0")) &&
             CUDA(cuda, err, cuCtxGetDevice, &device->handle);
    }
    return ok && CUDA(cuda, err, cuCtxGetId, device->context, &result->id);
}

bool context_complete(context *context, error *err) {
    device *device = &context->device;
    visit visit;
    bool ok = visit_begin(context, &visit, err) && visit_relax(&visit, err) &&
              device_describe(&device->cuda, device->handle, &device->environment, err) &&
              CUDA(&device->cuda, err, cuStreamCreate, &device->stream, CU_STREAM_NON_BLOCKING);
    visit_end(&visit);
    return ok;
}

void context_release(context *context) {
    context->device.context = context->retained ? context->device.context : NULL;
    device_close(&context->device);
}

bool visit_begin(const context *context, visit *result, error *err) {
    const cuda_driver *cuda = &context->device.cuda;
    *result = (visit){.cuda = cuda, .mode = CU_STREAM_CAPTURE_MODE_RELAXED};

    CUcontext current = NULL;
    if (!CUDA(cuda, err, cuCtxGetCurrent, &current)) {
        return false;
    }
    if (current == context->device.context) {
        return true;
    }
    result->pushed = CUDA(cuda, err, cuCtxPushCurrent, context->device.context);
    return result->pushed;
}

bool visit_relax(visit *visit, error *err) {
    visit->relaxed = visit->relaxed || CUDA(visit->cuda, err, cuThreadExchangeStreamCaptureMode, &visit->mode);
    return visit->relaxed;
}

void visit_end(visit *visit) {
    if (visit->relaxed) {
        visit->cuda->cuThreadExchangeStreamCaptureMode(&visit->mode);
    }
    if (visit->pushed) {
        visit->cuda->cuCtxPopCurrent(&(CUcontext){NULL});
    }
}
