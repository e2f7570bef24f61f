#include "kernels/runtime/driver.h"

bool cuda_open(cuda_driver *api, error *err) {
    void *library = toolkit_open((const char *[]){"libcuda.so.1", NULL}, err);
    if (!library) {
        return error_set(err, ERROR_UNAVAILABLE, "no GPU was found: the NVIDIA driver (libcuda.so.1) is not installed");
    }
    if (!(library CUDA_FUNCTIONS(TOOLKIT_BIND))) {
        return error_prefix(err, "the NVIDIA driver cannot be used");
    }
    if (!CUDA(api, err, cuInit, 0)) {
        err->code = ERROR_UNAVAILABLE;
        return error_prefix(err, "no GPU was found");
    }
    return true;
}

static bool is_refusal(CUresult status) {
    return status == CUDA_ERROR_OUT_OF_MEMORY || status == CUDA_ERROR_INVALID_VALUE ||
           status == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES || status == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE ||
           status == CUDA_ERROR_INVALID_CLUSTER_SIZE;
}

bool cuda_check(const cuda_driver *api, CUresult status, const char *function, error *err) {
    if (status == CUDA_SUCCESS) {
        return true;
    }

    const char *name = NULL;
    const char *meaning = NULL;
    api->cuGetErrorName(status, &name);
    api->cuGetErrorString(status, &meaning);
    error_set(err, is_refusal(status) ? ERROR_LIMIT : ERROR_DEVICE, "%s (%s in %s)",
              meaning ? meaning : "unknown error", name ? name : "no name", function);
    if (status == CUDA_ERROR_ECC_UNCORRECTABLE || status == CUDA_ERROR_NVLINK_UNCORRECTABLE) {
        err->code = ERROR_UNAVAILABLE;
        error_prefix(err, "the GPU's hardware failed");
    }
    return false;
}

bool cuda_capture_info(const cuda_driver *api, CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                       CUgraph *graph, error *err) {
#if CUDA_VERSION >= 13000
    return CUDA(api, err, cuStreamGetCaptureInfo, stream, status, id, graph, NULL, NULL, NULL);
#else
    return CUDA(api, err, cuStreamGetCaptureInfo, stream, status, id, graph, NULL, NULL);
#endif
}
