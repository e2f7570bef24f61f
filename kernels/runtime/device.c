#include "kernels/runtime/device.h"

#include <stdio.h>
#include <string.h>

enum {
    OLDEST_DRIVER = 12040
};

/* Before anything else is bound, since an older driver lacks some functions. */
static bool check_version(void *library, cuda_driver *api, error *err) {
    int version = 0;
    TRY(toolkit_bind(library, "cuDriverGetVersion", &api->cuDriverGetVersion, err));
    return api->cuDriverGetVersion(&version) != CUDA_SUCCESS || version >= OLDEST_DRIVER ||
           error_set(err, ERROR_UNAVAILABLE, "it supports CUDA %d.%d, and tuner needs 12.4 or later (driver 550)",
                     version / 1000, version % 1000 / 10);
}

bool cuda_open(cuda_driver *api, error *err) {
    void *library = toolkit_open((const char *[]){"libcuda.so.1", NULL}, err);
    if (!library) {
        return error_set(err, ERROR_UNAVAILABLE, "no GPU was found: the NVIDIA driver (libcuda.so.1) is not installed");
    }
    if (!(check_version(library, api, err) CUDA_FUNCTIONS(TOOLKIT_BIND))) {
        return error_prefix(err, "the NVIDIA driver cannot be used");
    }
    toolkit_bind(library, "cuCtxGetDevResource", &api->cuCtxGetDevResource, &(error){0});
    if (!CUDA(api, err, cuInit, 0)) {
        err->code = ERROR_UNAVAILABLE;
        return error_prefix(err, "no GPU was found");
    }
    return true;
}

bool cuda_capture_info(const cuda_driver *api, CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                       CUgraph *graph, error *err) {
#if CUDA_VERSION >= 13000
    return CUDA(api, err, cuStreamGetCaptureInfo, stream, status, id, graph, NULL, NULL, NULL);
#else
    return CUDA(api, err, cuStreamGetCaptureInfo, stream, status, id, graph, NULL, NULL);
#endif
}

/* As nvidia-smi prints it. */
static void format_uuid(const CUuuid *uuid, char *out, size_t capacity) {
    size_t length = (size_t)snprintf(out, capacity, "GPU");
    for (int i = 0; i < 16; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        length += (size_t)snprintf(out + length, capacity - length, "%s%02x", starts_group ? "-" : "",
                                   (unsigned char)uuid->bytes[i]);
    }
}

bool device_find(const cuda_driver *cuda, int ordinal, CUdevice *handle, error *err) {
    int count = 0;
    if (!CUDA(cuda, err, cuDeviceGetCount, &count)) {
        return false;
    }
    if (ordinal >= count) {
        return error_set(err, ERROR_NOT_FOUND, "there is no GPU %d: this machine has %d, numbered from 0", ordinal,
                         count);
    }
    return CUDA(cuda, err, cuDeviceGet, handle, ordinal);
}

bool device_describe(const cuda_driver *cuda, int ordinal, environment *result, error *err) {
    *result = (environment){0};
    gpu_model *gpu = &result->gpu;
    int major = 0;
    int minor = 0;
    const struct {
        CUdevice_attribute attribute;
        int *value;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &gpu->sm_count},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &gpu->shared_memory_limit},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &result->sm_clock_mhz},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &result->memory_clock_mhz},
    };

    CUdevice handle = 0;
    CUuuid uuid;
    int version = 0;
    TRY(device_find(cuda, ordinal, &handle, err));
    TRY(CUDA(cuda, err, cuDeviceGetName, gpu->name, (int)sizeof gpu->name, handle));
    TRY(CUDA(cuda, err, cuDeviceGetUuid, &uuid, handle));
    TRY(CUDA(cuda, err, cuDriverGetVersion, &version));
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
        TRY(CUDA(cuda, err, cuDeviceGetAttribute, wanted[i].value, wanted[i].attribute, handle));
    }

    gpu->compute_capability = 10 * major + minor;
    result->sm_clock_mhz /= 1000;
    result->memory_clock_mhz /= 1000;
    format_uuid(&uuid, result->uuid, sizeof result->uuid);
    snprintf(result->driver, sizeof result->driver, "CUDA %d.%d", version / 1000, version % 1000 / 10);
    return true;
}

bool device_open(int ordinal, device *result, error *err) {
    *result = (device){0};
    const cuda_driver *cuda = &result->cuda;
    TRY(cuda_open(&result->cuda, err));
    TRY(device_describe(cuda, ordinal, &result->environment, err));
    TRY(CUDA(cuda, err, cuDeviceGet, &result->handle, ordinal));

    int l2_bytes = 0;
    TRY(CUDA(cuda, err, cuDeviceGetAttribute, &l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, result->handle));
    result->l2_bytes = (size_t)l2_bytes;

    TRY(CUDA(cuda, err, cuDevicePrimaryCtxRetain, &result->context, result->handle));
    TRY(CUDA(cuda, err, cuCtxSetCurrent, result->context));
    return CUDA(cuda, err, cuStreamCreate, &result->stream, CU_STREAM_NON_BLOCKING);
}

void device_close(device *device) {
    if (device->stream) {
        device->cuda.cuStreamDestroy(device->stream);
    }
    if (device->context) {
        device->cuda.cuDevicePrimaryCtxRelease(device->handle);
    }
    memset(device, 0, sizeof *device);
}

bool device_set(const device *device, CUdeviceptr to, uint8_t byte, size_t bytes, error *err) {
    return bytes == 0 || CUDA(&device->cuda, err, cuMemsetD8Async, to, byte, bytes, device->stream);
}

bool device_copy(const device *device, CUdeviceptr to, CUdeviceptr from, size_t bytes, error *err) {
    return bytes == 0 || CUDA(&device->cuda, err, cuMemcpyDtoDAsync, to, from, bytes, device->stream);
}

bool device_read(const device *device, void *to, CUdeviceptr from, size_t bytes, error *err) {
    return device_wait(device, err) && (bytes == 0 || CUDA(&device->cuda, err, cuMemcpyDtoH, to, from, bytes));
}

bool device_write(const device *device, CUdeviceptr to, const void *from, size_t bytes, error *err) {
    return (bytes == 0 || CUDA(&device->cuda, err, cuMemcpyHtoDAsync, to, from, bytes, device->stream)) &&
           device_wait(device, err);
}

bool device_wait(const device *device, error *err) {
    return CUDA(&device->cuda, err, cuStreamSynchronize, device->stream);
}

bool device_allocate(const device *device, size_t bytes, CUdeviceptr *result, error *err) {
    return CUDA(&device->cuda, err, cuMemAlloc, result, bytes > 0 ? bytes : 1) ||
           error_prefix(err, "cannot allocate %zu bytes on the GPU", bytes);
}

void device_free(const device *device, CUdeviceptr memory) {
    if (memory) {
        device->cuda.cuMemFree(memory);
    }
}

CUgraphExec device_capture(const device *device, bool (*enqueue)(void *context, error *err), void *context,
                           error *err) {
    const cuda_driver *cuda = &device->cuda;
    if (!CUDA(cuda, err, cuStreamBeginCapture, device->stream, CU_STREAM_CAPTURE_MODE_RELAXED)) {
        return NULL;
    }

    bool queued = enqueue(context, err);
    CUgraph graph = NULL;
    CUresult ended = cuda->cuStreamEndCapture(device->stream, &graph);

    CUgraphExec result = NULL;
    bool ok = queued && cuda_check(cuda, ended, "cuStreamEndCapture", err) &&
              CUDA(cuda, err, cuGraphInstantiate, &result, graph, CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
    if (graph) {
        cuda->cuGraphDestroy(graph);
    }
    return ok ? result : NULL;
}
