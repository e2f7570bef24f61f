// Small kernels that show whether a plan reaches the GPU as the manifest describes it.
#include "common.cuh"

// The input is all ones, and any run that does not start from it stops the GPU.
extern "C" __global__ void double_in_place(float *x, long long duration_us) {
    spend_us(duration_us);
    if (x[global_rank()] != 1) {
        __trap();
    }
    x[global_rank()] *= 2;
}

extern __shared__ float dynamic_shared[];

// For one thread.
extern "C" __global__ void through_shared(const float *x, float *y, int last) {
    __shared__ volatile float fixed[4];
    for (int i = 0; i < 4; i++) {
        fixed[i] = x[i];
    }
    for (int i = 0; i < 4; i++) {
        static_cast<volatile float *>(dynamic_shared)[last] = fixed[i];
        y[i] = static_cast<volatile float *>(dynamic_shared)[last];
    }
}

namespace a::b {

template <typename T, int ITEMS>
__global__ void k(const T *x, T *y) {
    for (int i = 0; i < ITEMS; i++) {
        y[global_rank() * ITEMS + i] = x[global_rank() * ITEMS + i];
    }
}

} // namespace a::b

// Where each run of 2^20 elements ends, worked out in the type `Index`.
template <typename Index>
__global__ void mark_ends(long long *ends, long long n) {
    const Index end = static_cast<Index>((global_rank() + 1) << 20);
    ends[global_rank()] = end < n ? end : n;
}

template <int TIMES>
__global__ void add(const float *x, float *y, float addend, long long duration_us) {
    spend_us(duration_us);
    y[global_rank()] = x[global_rank()] + TIMES * addend;
}

extern "C" __global__ void scale_of(double *scale, double value) {
    *scale = value;
}

// Tells how often its scratch has been used. Runs that shared it at the same time would miss a count.
extern "C" __global__ void count_runs(int *runs, int *count, long long duration_us) {
    const int before = *static_cast<volatile int *>(runs);
    spend_us(duration_us);
    *count = *runs = before + 1;
}
