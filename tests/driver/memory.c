/* libcuda: device memory, which is the host's. */
#include <cuda.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "tests/driver/machine.h"

enum {
    MEMORY_BYTES = 1 << 28,
    PAGE_BYTES = 1 << 16 /* Every allocation starts one, so that no kernel's time depends on the host's heap. */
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
