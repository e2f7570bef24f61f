/* libcuda: the SMs of a context. With TEST_DRIVER_CONTEXT_SMS it has that many, as a green context would. */
#include <cuda.h>
#include <stdlib.h>

CUresult cuCtxGetDevResource(CUcontext hCtx, CUdevResource *resource, CUdevResourceType type) {
    const char *count = getenv("TEST_DRIVER_CONTEXT_SMS");
    resource->sm.smCount = count ? (unsigned)strtoul(count, NULL, 10) : 0;
    return count ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}
