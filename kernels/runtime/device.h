/* One GPU, with its primary context current and a stream to work on. */
#ifndef KERNELS_RUNTIME_DEVICE_H
#define KERNELS_RUNTIME_DEVICE_H

#include "kernels/compile/toolkit.h"
#include "kernels/model/trial.h"
#include "kernels/runtime/driver.h"

typedef struct {
    cuda_driver cuda;
    CUdevice handle;
    CUcontext context;
    CUstream stream;
    environment environment; /* As device_describe gives it. */
    size_t l2_bytes;
} device;

/* Loads and starts the driver, after which the process must not fork. With no GPU, it is ERROR_UNAVAILABLE. */
bool cuda_open(cuda_driver *api, error *err);

/* cuStreamGetCaptureInfo, whose parameters differ from one toolkit to the next. */
bool cuda_capture_info(const cuda_driver *api, CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                       CUgraph *graph, error *err);

bool device_find(const cuda_driver *cuda, int ordinal, CUdevice *handle, error *err);

/* The model, the card, and the CUDA version in place of the driver's own. It creates no context. */
bool device_describe(const cuda_driver *cuda, int ordinal, environment *result, error *err);

/* Close the result even on failure. */
bool device_open(int ordinal, device *result, error *err);
void device_close(device *device);

/* All are queued on the device's stream. Reading and writing also wait for it. */
bool device_set(const device *device, CUdeviceptr to, uint8_t byte, size_t bytes, error *err);
bool device_copy(const device *device, CUdeviceptr to, CUdeviceptr from, size_t bytes, error *err);
bool device_read(const device *device, void *to, CUdeviceptr from, size_t bytes, error *err);
bool device_write(const device *device, CUdeviceptr to, const void *from, size_t bytes, error *err);
bool device_wait(const device *device, error *err);

bool device_allocate(const device *device, size_t bytes, CUdeviceptr *result, error *err);
void device_free(const device *device, CUdeviceptr memory);

/* A graph of all that `enqueue` queues on the device's stream. */
CUgraphExec device_capture(const device *device, bool (*enqueue)(void *context, error *err), void *context, error *err);

#endif
