/* The kernels of probes.cu, queued on a device's stream. */
#ifndef TUNER_MEASURE_PROBES_H
#define TUNER_MEASURE_PROBES_H

#include "kernels/compile/compiler.h"
#include "kernels/runtime/device.h"

typedef struct probes probes;

typedef struct {
    CUdeviceptr address;
    element_type type;
    size_t count;
    CUdeviceptr allocation; /* That it lies in, for whoever frees it. */
} device_array;

static inline size_t device_array_bytes(device_array array) {
    return array.count * element_size(array.type);
}

probes *probes_load(const device *device, const compiler *compiler, error *err);
void probes_free(probes *probes);

bool probe_fill(const probes *probes, device_array array, fill fill, uint64_t seed, error *err);

/* Makes every element wrong: NaN, or the complement of `expected`. That is 0 where nothing is expected. */
bool probe_poison(const probes *probes, device_array array, CUdeviceptr expected, error *err);

/* Each lowers the 64-bit word at `first` to the position of the first fault: in bytes for the first two. */
bool probe_difference(const probes *probes, device_array got, CUdeviceptr expected, CUdeviceptr first, error *err);
bool probe_other_byte(const probes *probes, CUdeviceptr start, size_t bytes, uint8_t pattern, CUdeviceptr first,
                      error *err);
bool probe_error(const probes *probes, device_array got, CUdeviceptr expected, double absolute, double relative,
                 CUdeviceptr first, error *err);
bool probe_excess(const probes *probes, device_array residuals, CUdeviceptr first, error *err);

/* For the roofline: all that memory, and all that the FP32 units, can do. The second never writes to `sink`. */
bool probe_read(const probes *probes, CUdeviceptr zeros, size_t bytes, error *err);
bool probe_multiply_add(const probes *probes, CUdeviceptr sink, double *flops, error *err);

/* What precedes each sample: a flush of L2, or a pause. A trace tells them by name. */
bool probe_prelude(probes *probes, l2_state l2, error *err);
bool probe_is_prelude(const char *kernel_name);

#endif
