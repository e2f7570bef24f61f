/* The kernels of probes/, which stand around a trial, queued on a device's stream. */
#ifndef TUNER_MEASURE_PROBES_H
#define TUNER_MEASURE_PROBES_H

#include "kernels/compile/compiler.h"
#include "kernels/runtime/device.h"
#include "tuner/measure/error_bound.h"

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

/* The fill is random or constant, and has no expressions. */
bool probe_fill(const probes *probes, device_array array, fill fill, uint64_t seed, error *err);

/* Moves every element to `factor` times its distance from the centre: with `folds`, on the side that its sign says. */
bool probe_stretch(const probes *probes, device_array array, double centre, double factor, bool folds, error *err);

/* Makes every element wrong: NaN, or where that is no wrong answer, the complement of the right one. */
bool probe_poison(const probes *probes, device_array array, CUdeviceptr expected, error *err);

#define NOTHING_FOUND UINT64_MAX

/* On the device, with all bits set before a search. Each maximum is kept as the complement of a double's bits. */
typedef struct {
    uint64_t first;
    uint64_t excess_complement;   /* Of the errors, less the tolerance's relative part; or of the residuals. */
    uint64_t relative_complement; /* Of the errors, over the sum of the outputs' scale and the expected size. */
} error_search;

/* Each lowers the 64-bit word at `first` to the position of the first fault, in bytes. The second has one per band. */
bool probe_difference(const probes *probes, device_array got, CUdeviceptr expected, CUdeviceptr first, error *err);
bool probe_bands(const probes *probes, device_array array, size_t band_bytes, uint8_t pattern, CUdeviceptr first,
                 error *err);

/* `padding` has a byte for each element, or is 0. `bound` is an error_bound, and `search` an error_search. */
bool probe_error(const probes *probes, device_array got, CUdeviceptr expected, CUdeviceptr padding, CUdeviceptr bound,
                 CUdeviceptr search, error *err);
bool probe_excess(const probes *probes, device_array residuals, double limit, CUdeviceptr search, error *err);

/* The rest wait for their answers. With `before`, the first measures the changes from that array, where there are any.
 */
bool probe_magnitudes(const probes *probes, device_array array, CUdeviceptr before, CUdeviceptr padding,
                      magnitudes *result, error *err);

/* The first element, padding aside, that two runs from all ones and all zeros left alone. `marks` makes all padding. */
bool probe_unwritten(const probes *probes, CUdeviceptr from_ones, device_array from_zeros, CUdeviceptr padding,
                     bool marks, uint64_t *first, error *err);

/* Whether one array holds an address within another. */
bool probe_points_into(const probes *probes, device_array holder, device_array target, bool *found, error *err);

/* The longest that the GPU turns away from this process within some milliseconds. */
bool probe_longest_interruption(const probes *probes, double *gap_us, error *err);

/* Leaves this byte in every SM's registers, in its shared memory if asked, and in this much of each thread's stack. */
bool probe_poison_chip(const probes *probes, uint8_t byte, bool in_shared, int local_bytes, error *err);

/* Brings these bytes into L2. */
bool probe_touch(const probes *probes, CUdeviceptr start, size_t bytes, error *err);

/* On another stream: slows down some of the warps of whatever runs beside it, other ones with each `turn`. */
bool probe_compete(const probes *probes, CUstream stream, double duration_us, unsigned turn, error *err);

/* For the roofline: all that memory, and all that the FP32 units, can do. The second never writes to `sink`. */
bool probe_read(const probes *probes, CUdeviceptr zeros, size_t bytes, error *err);
bool probe_multiply_add(const probes *probes, CUdeviceptr sink, double *flops, error *err);

/* What precedes each sample: a flush of L2, or a pause. A trace tells them by name. */
bool probe_prelude(probes *probes, l2_state l2, error *err);
bool probe_is_prelude(const char *kernel_name);

#endif
