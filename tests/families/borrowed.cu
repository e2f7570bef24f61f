// Kernels as users bring them. Each strides over its whole array, so its host build serves every configuration.
#include "common.cuh"

namespace filters {
__constant__ float taps[4];

// y[i] = x[i] * taps[i % 4]
__global__ void weigh(const float *x, float *y, int n) {
    for (long long i = global_rank(); i < n; i += gridDim.x * blockDim.x) {
        y[i] = x[i] * taps[i % 4];
    }
}
} // namespace filters

__constant__ float offsets[2];

// For T1 files, which also pass what they copy to a constant. y[i] = scale * x[i] + offsets[i % 2]
extern "C" __global__ void shift(float *y, const float *x, const float *, float scale, int n) {
#if defined(kernel_tuner)
    if (blockDim.x != block_size_x || gridDim.x != (n + block_size_x * tile - 1) / (block_size_x * tile)) {
        __trap();
    }
#elif defined(WIDTH)
    if (blockDim.x != WIDTH || gridDim.x * WIDTH != n) {
        __trap();
    }
#endif
    for (long long i = global_rank(); i < n; i += gridDim.x * blockDim.x) {
        y[i] = scale * x[i] + offsets[i % 2];
    }
}
