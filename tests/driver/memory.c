/* libcuda: device memory, which is the host's. */
#include <cuda.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/driver/machine.h"

enum {
    MEMORY_BYTES = 1 << 28,
    ADMITTED_BYTES = 8 << 20, /* It claims to have no more, so that the checks of a winner stay at small shapes. */
    PAGE_BYTES = 1 << 16      /* Every allocation starts one, so that no kernel's time depends on the host's heap. */
};

static size_t allocated_bytes;

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    void *memory = NULL;
    if (machine_is_capturing_strictly()) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    const char *free_mb = getenv("TEST_DRIVER_FREE_MB");
    size_t limit = free_mb ? strtoul(free_mb, NULL, 10) << 20 : SIZE_MAX;
    if (bytesize > MEMORY_BYTES || allocated_bytes + bytesize > limit ||
        posix_memalign(&memory, PAGE_BYTES, bytesize) != 0) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    allocated_bytes += malloc_usable_size(memory);
    *dptr = (CUdeviceptr)memset(memory, 0xCD, bytesize);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr) {
    allocated_bytes -= malloc_usable_size((void *)dptr);
    free((void *)dptr);
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    const char *free_mb = getenv("TEST_DRIVER_FREE_MB");
    *free = *total = free_mb ? strtoul(free_mb, NULL, 10) << 20 : ADMITTED_BYTES;
    return CUDA_SUCCESS;
}

/* Reserved addresses fault until they are given access. */
CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags) {
    void *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    *ptr = start == MAP_FAILED ? 0 : (CUdeviceptr)start;
    return *ptr ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count) {
    return mprotect((void *)ptr, size, PROT_READ | PROT_WRITE) == 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size) {
    return munmap((void *)ptr, size) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option) {
    *granularity = PAGE_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *prop,
                     unsigned long long flags) {
    *handle = 1;
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size) {
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    return CUDA_SUCCESS;
}
