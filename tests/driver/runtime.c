/* libcudart, as far as the shared object of a simple launcher needs it. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>

#include "tests/driver/operation.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

enum {
    MAX_STUBS = 4096,
    MAX_BLOCK_THREADS = 1024,
    INVALID_CONFIGURATION = 9,
    INVALID_DEVICE_FUNCTION = 98,
    CAPTURE_UNSUPPORTED = 900
};

typedef struct {
    unsigned x;
    unsigned y;
    unsigned z;
} extents;

/* The host's stub of a kernel stands for that kernel. A later library may have its stubs where an earlier one did. */
static struct {
    const void *stub;
    struct CUfunc_st function;
} stubs[MAX_STUBS];
static size_t stub_count;

static _Thread_local CUlaunchConfig pushed;
static _Thread_local int last_error;

static int note(int status) {
    last_error = status ? status : last_error;
    return status;
}

static CUstream or_per_thread(CUstream stream) {
    return stream ? stream : CU_STREAM_PER_THREAD;
}

void **__cudaRegisterFatBinary(void *binary) {
    static void *handle;
    return &handle;
}

void __cudaRegisterFatBinaryEnd(void **handle) {
}

void __cudaUnregisterFatBinary(void **handle) {
}

void __cudaRegisterVar(void) {
}

char __cudaInitModule(void **handle) {
    return 1;
}

void __cudaRegisterFunction(void **handle, const void *stub, const char *name) {
    const host_kernel *kernel = host_kernel_at(dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name));
    Dl_info found;
    if (kernel && stub_count < MAX_STUBS && dladdr(kernel->address, &found)) {
        stubs[stub_count].stub = stub;
        stubs[stub_count++].function = (struct CUfunc_st){kernel, found.dli_sname, SHARED_LIMIT};
    }
}

unsigned __cudaPushCallConfiguration(extents grid, extents block, size_t shared_bytes, CUstream stream) {
    pushed =
        (CUlaunchConfig){grid.x, grid.y, grid.z, block.x, block.y, block.z, (unsigned)shared_bytes, .hStream = stream};
    return 0;
}

int __cudaPopCallConfiguration(extents *grid, extents *block, size_t *shared_bytes, CUstream *stream) {
    *grid = (extents){pushed.gridDimX, pushed.gridDimY, pushed.gridDimZ};
    *block = (extents){pushed.blockDimX, pushed.blockDimY, pushed.blockDimZ};
    *shared_bytes = pushed.sharedMemBytes;
    *stream = pushed.hStream;
    return 0;
}

int __cudaGetKernel(const void **kernel, const void *stub) {
    *kernel = stub;
    return 0;
}

int cudaLaunchKernel_ptsz(const void *stub, extents grid, extents block, void **arguments, size_t shared_bytes,
                          CUstream stream) {
    if (grid.x == 0 || block.x == 0 || block.x * block.y * block.z > MAX_BLOCK_THREADS) {
        return note(INVALID_CONFIGURATION);
    }
    CUlaunchConfig config = {.gridDimX = grid.x, .blockDimX = block.x, .hStream = or_per_thread(stream)};
    for (size_t i = stub_count; i-- > 0;) {
        if (stubs[i].stub == stub) {
            return note((int)cuLaunchKernelEx(&config, &stubs[i].function, arguments, NULL));
        }
    }
    return note(INVALID_DEVICE_FUNCTION);
}

int __cudaLaunchKernel_ptsz(const void *stub, extents grid, extents block, void **arguments, size_t shared_bytes,
                            CUstream stream) {
    return cudaLaunchKernel_ptsz(stub, grid, block, arguments, shared_bytes, stream);
}

int cudaGetLastError(void) {
    int status = last_error;
    last_error = 0;
    return status;
}

const char *cudaGetErrorString(int status) {
    return status == INVALID_CONFIGURATION ? "invalid configuration argument" : "the test driver refuses";
}

int cudaStreamIsCapturing_ptsz(CUstream stream, CUstreamCaptureStatus *status) {
    *status = machine_is_capturing() ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return 0;
}

int cudaMemsetAsync_ptsz(void *to, int byte, size_t bytes, CUstream stream) {
    return note((int)cuMemsetD8Async((CUdeviceptr)to, (unsigned char)byte, bytes, or_per_thread(stream)));
}

int cudaMemcpyAsync_ptsz(void *to, const void *from, size_t bytes, int kind, CUstream stream) {
    return note((int)cuMemcpyDtoDAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, or_per_thread(stream)));
}

int cudaMalloc(void **memory, size_t bytes) {
    return note((int)cuMemAlloc((CUdeviceptr *)memory, bytes));
}

int cudaFree(void *memory) {
    return note((int)cuMemFree((CUdeviceptr)memory));
}

int cudaDeviceSynchronize(void) {
    return note(machine_is_capturing() ? CAPTURE_UNSUPPORTED : 0);
}

/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
