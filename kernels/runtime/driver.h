/* The CUDA driver, loaded when first needed. */
#ifndef KERNELS_RUNTIME_DRIVER_H
#define KERNELS_RUNTIME_DRIVER_H

#include <cuda.h>

#include "kernels/compile/toolkit.h"

/* clang-format off */
#define CUDA_FUNCTIONS(X) \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) \
    X(cuDeviceGet) X(cuDeviceGetAttribute) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetUuid) \
    X(cuCtxGetStreamPriorityRange) X(cuCtxSetCurrent) X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxRetain) \
    X(cuMemAlloc) X(cuMemFree) X(cuMemcpyDtoDAsync) X(cuMemcpyDtoH) X(cuMemcpyHtoDAsync) X(cuMemsetD8Async) \
    X(cuFuncGetAttribute) X(cuFuncGetParamInfo) X(cuFuncSetAttribute) X(cuLaunchKernelEx) \
    X(cuModuleGetFunction) X(cuModuleGetGlobal) X(cuModuleLoadData) X(cuModuleUnload) X(cuTensorMapEncodeTiled) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuOccupancyMaxActiveClusters) \
    X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventElapsedTime) X(cuEventRecord) \
    X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuStreamGetCaptureInfo) X(cuThreadExchangeStreamCaptureMode) \
    X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxGetId) X(cuCtxPopCurrent) X(cuCtxPushCurrent) X(cuCtxSynchronize) \
    X(cuGraphAddDependencies_v2) X(cuGraphAddKernelNode) X(cuGraphCreate) X(cuGraphExecKernelNodeSetParams) \
    X(cuGraphKernelNodeSetAttribute) \
    X(cuStreamGetId) X(cuGraphRetainUserObject) X(cuUserObjectCreate) X(cuUserObjectRelease) \
    X(cuGraphDestroy) X(cuGraphExecDestroy) X(cuGraphInstantiate) X(cuGraphLaunch)
/* clang-format on */

typedef struct {
    CUDA_FUNCTIONS(TOOLKIT_POINTER)
} cuda_driver;

/* Loads and starts the driver, after which the process must not fork. With no GPU, it is ERROR_UNAVAILABLE. */
bool cuda_open(cuda_driver *api, error *err);

/*
 * ERROR_LIMIT when the driver merely declined, and the context lives on. ERROR_UNAVAILABLE when the hardware failed,
 * for which no kernel is to blame. Else ERROR_DEVICE.
 */
bool cuda_check(const cuda_driver *api, CUresult status, const char *function, error *err);
#define CUDA(api, err, function, ...) cuda_check(api, (api)->function(__VA_ARGS__), #function, err)

/* cuStreamGetCaptureInfo, whose parameters differ from one toolkit to the next. */
bool cuda_capture_info(const cuda_driver *api, CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                       CUgraph *graph, error *err);

#endif
