// For kernels that run both on a GPU and, built for the host, in the test driver.
#pragma once

#ifndef EMULATED
#include <cuda_fp16.h>
#endif

inline __device__ long long global_rank() {
    return static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
}

// Makes the kernel last at least this long.
inline __device__ void spend_us(long long duration_us) {
    if (global_rank() != 0) {
        return;
    }
#ifdef EMULATED
    machine_spend_ns(1000 * duration_us);
#else
    long long start_ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start_ns));
    for (long long now_ns = start_ns; now_ns - start_ns < 1000 * duration_us;) {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
    }
#endif
}
