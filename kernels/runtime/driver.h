/* The CUDA driver's functions, through pointers, so that programs start without it. */
#ifndef KERNELS_RUNTIME_DRIVER_H
#define KERNELS_RUNTIME_DRIVER_H

#include <cuda.h>

#include "base/error.h"

/* CUDA 13's headers name a second version of this function, which drivers before 12.8 lack. */
#if defined(cuEventElapsedTime) && !defined(__cplusplus)
#undef cuEventElapsedTime
CUresult CUDAAPI cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);
#endif

/* clang-format off */
/* What loading and queueing a plan take. An exported file has only these, in their forms of CUDA 12.0. */
#define CUDA_LAUNCH_FUNCTIONS(X) \
    X(cuGetErrorName) X(cuGetErrorString) X(cuCtxGetCurrent) X(cuCtxGetId) X(cuCtxGetStreamPriorityRange) \
    X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuLaunchKernelEx) X(cuTensorMapEncodeTiled) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuOccupancyMaxActiveClusters) \
    X(cuMemcpyDtoDAsync) X(cuMemsetD8Async) X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamWaitEvent) \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord)

/* A driver of CUDA 12.4 has them all. */
#define CUDA_FUNCTIONS(X) \
    CUDA_LAUNCH_FUNCTIONS(X) X(cuInit) X(cuDriverGetVersion) \
    X(cuDeviceGet) X(cuDeviceGetAttribute) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetUuid) \
    X(cuCtxSetCurrent) X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxRetain) \
    X(cuCtxGetDevice) X(cuCtxPopCurrent) X(cuCtxPushCurrent) X(cuCtxSynchronize) \
    X(cuMemAlloc) X(cuMemFree) X(cuMemGetInfo) X(cuMemcpyDtoH) X(cuMemcpyHtoDAsync) \
    X(cuMemPoolCreate) X(cuMemPoolDestroy) X(cuMemPoolSetAttribute) X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync) \
    X(cuFuncGetParamInfo) X(cuModuleGetFunction) X(cuModuleGetGlobal) X(cuModuleLoadData) X(cuModuleUnload) \
    X(cuStreamGetId) X(cuStreamSynchronize) X(cuEventElapsedTime) \
    X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuStreamGetCaptureInfo) X(cuThreadExchangeStreamCaptureMode) \
    X(cuGraphAddDependencies_v2) X(cuGraphAddKernelNode) X(cuGraphCreate) X(cuGraphExecKernelNodeSetParams) \
    X(cuGraphKernelNodeSetAttribute) X(cuGraphRetainUserObject) X(cuUserObjectCreate) X(cuUserObjectRelease) \
    X(cuGraphDestroy) X(cuGraphExecDestroy) X(cuGraphInstantiate) X(cuGraphLaunch)
/* clang-format on */

#ifdef __cplusplus
#define CUDA_POINTERS(name) decltype(&::name) name;
#define CUDA_BOUND_FUNCTIONS CUDA_LAUNCH_FUNCTIONS
#else
#define CUDA_POINTERS(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define CUDA_BOUND_FUNCTIONS CUDA_FUNCTIONS
#endif

typedef struct {
    CUDA_BOUND_FUNCTIONS(CUDA_POINTERS)
    CUDA_POINTERS(cuCtxGetDevResource) /* It may be NULL. */
} cuda_driver;

/*
 * ERROR_LIMIT when the driver merely declined, and the context lives on. ERROR_UNAVAILABLE when the hardware failed,
 * for which no kernel is to blame. Else ERROR_DEVICE.
 */
bool cuda_check(const cuda_driver *api, CUresult status, const char *function, error *err);
#define CUDA(api, err, function, ...) cuda_check(api, (api)->function(__VA_ARGS__), #function, err)

/* A green context has only some of its device's SMs. */
int cuda_context_sm_count(const cuda_driver *api, CUcontext context, int device_sm_count);

#endif
