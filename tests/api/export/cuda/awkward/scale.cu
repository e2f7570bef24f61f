#if 0
#include "inner/shared.cuh"
#include <no_such_header.h>
#endif
/*
#include "inner/shared.cuh"
*/
#include "inner/shared.cuh"

namespace filter {
__constant__ float taps[2];
}

extern "C" __global__ void scale(const float *x, const float *zeros, float *y, long long n, half offset) {
    for (long long i = blockIdx.x * WIDTH + threadIdx.x; i < n; i += gridDim.x * WIDTH) {
        y[i] = FACTOR * filter::taps[1] * x[i] + zeros[i] + __half2float(offset);
    }
}
