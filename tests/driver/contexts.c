/* libcuda: which context is current in each thread. There is only the primary one. */
#include <cuda.h>
#include <stddef.h>

#include "tests/driver/machine.h"

static _Thread_local CUcontext stack[8];
static _Thread_local size_t top;

CUresult cuCtxSetCurrent(CUcontext ctx) {
    stack[top] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    *pctx = stack[top];
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    stack[++top] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    *pctx = stack[top--];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    *device = 0;
    return stack[top] ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId) {
    *ctxId = 1;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    if (machine_is_capturing()) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    return stack[top] ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}
