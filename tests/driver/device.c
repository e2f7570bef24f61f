/* libcuda: the device, and what it can hold. */
#include <cuda.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "tests/driver/machine.h"

enum {
    SM_COUNT = 2
};

static const char *gpu_name(void) {
    return getenv("TEST_DRIVER_GPU") ? getenv("TEST_DRIVER_GPU") : "Test Driver GPU";
}

static int card_count(void) {
    const char *count = getenv("TEST_DRIVER_CARDS");
    return count ? (int)strtol(count, NULL, 10) : 1;
}

CUresult cuInit(unsigned Flags) {
    return gpu_name()[0] ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    const char *version = getenv("TEST_DRIVER_CUDA");
    *driverVersion = version ? (int)strtol(version, NULL, 10) : CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "CUDA_ERROR";
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "the test driver says no";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = card_count();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return ordinal < card_count() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    snprintf(name, (size_t)len, "%s", gpu_name());
    return CUDA_SUCCESS;
}

/* Each test program has cards of its own, so that they do not wait for each other. */
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev) {
    unsigned char bytes[sizeof uuid->bytes] = {(unsigned char)dev};
    const char *marks[] = {getenv("TUNER_CACHE"), getenv("TEST_DRIVER_HOST")};
    for (size_t mark = 0; mark < 2; mark++) {
        for (size_t i = 0; marks[mark] && marks[mark][i]; i++) {
            bytes[i % sizeof bytes] = (unsigned char)(31 * bytes[i % sizeof bytes] + marks[mark][i]);
        }
    }
    memcpy(uuid->bytes, bytes, sizeof bytes);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = SM_COUNT,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = SHARED_LIMIT,
        [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 1024,
    };
    *pi = values[attrib];
    return CUDA_SUCCESS;
}

/* The log stays locked while the process lives, so the next context can tell whether it is alone. */
CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    const char *broken = getenv("TEST_DRIVER_BROKEN");
    if (broken && strtol(broken, NULL, 10) == dev) {
        return CUDA_ERROR_ECC_UNCORRECTABLE;
    }

    const char *path = getenv("TEST_DRIVER_LOG");
    int log = path ? open(path, O_WRONLY | O_CREAT | O_APPEND, 0600) : -1;
    if (log >= 0) {
        dprintf(log, "%s\n", flock(log, LOCK_EX | LOCK_NB) == 0 ? "alone" : "overlapping");
    }
    machine_choose_card(dev);
    static char context;
    *pctx = (CUcontext)&context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *leastPriority, int *greatestPriority) {
    *leastPriority = 0;
    *greatestPriority = -5;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize) {
    *numBlocks = 2048 / blockSize;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveClusters(int *numClusters, CUfunction func, const CUlaunchConfig *config) {
    *numClusters = SM_COUNT;
    return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *tensorMap, CUtensorMapDataType tensorDataType, cuuint32_t tensorRank,
                                void *globalAddress, const cuuint64_t *globalDim, const cuuint64_t *globalStrides,
                                const cuuint32_t *boxDim, const cuuint32_t *elementStrides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2Promotion, CUtensorMapFloatOOBfill oobFill) {
    return CUDA_ERROR_NOT_SUPPORTED;
}
