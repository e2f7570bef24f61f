/* The sum and the sum of magnitudes, in FP64. */
#include "../common/types.cuh"

/* `total` and `magnitude` start at zero. */
__global__ void accumulate(const float *x, i64 n, double *total, double *magnitude) {
    double own_total = 0;
    double own_magnitude = 0;
    for (i64 i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        own_total += x[i];
        own_magnitude += fabsf(x[i]);
    }

    atomicAdd(total, own_total);
    atomicAdd(magnitude, own_magnitude);
}

__global__ void round_total(const double *total, float *result) {
    *result = static_cast<float>(*total);
}
