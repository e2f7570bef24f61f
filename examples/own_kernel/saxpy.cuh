// y = alpha * x + y. tuner compiles this file to tune it, and main.cu includes it to run it.
#pragma once

template <int BLOCK, int ITEMS>
__global__ void __launch_bounds__(BLOCK) saxpy(float alpha, const float *x, float *y, long long n) {
    const long long first = static_cast<long long>(blockIdx.x) * BLOCK * ITEMS + threadIdx.x;
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        const long long i = first + item * BLOCK;
        if (i < n) {
            y[i] = fmaf(alpha, x[i], y[i]);
        }
    }
}
