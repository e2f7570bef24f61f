#include "kernels/runtime/driver.h"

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

int cuda_context_sm_count(const cuda_driver *api, CUcontext context, int device_sm_count) {
    CUdevResource share;
    bool is_known =
        api->cuCtxGetDevResource && api->cuCtxGetDevResource(context, &share, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS;
    return is_known && (int)share.sm.smCount < device_sm_count ? (int)share.sm.smCount : device_sm_count;
}
