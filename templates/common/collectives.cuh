/* Sums across a warp or a one-dimensional block. Every thread of it must call; the order of additions is fixed. */
#pragma once

#include "types.cuh"

constexpr int WARP = 32;
constexpr u32 ALL_LANES = 0xffffffff;

__device__ inline int lane_index() {
    return threadIdx.x % WARP;
}

__device__ inline int warp_index() {
    return threadIdx.x / WARP;
}

/* Every lane gets the sum over its group of LANES neighbours, a power of two. */
template <int LANES = WARP, typename T>
__device__ inline T warp_sum(T value) {
#pragma unroll
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

struct Prefix {
    float before; /* The sum over the lower lanes. */
    float total;
};

/* Scans the first LANES lanes. A lane's `before` never depends on a higher lane, even one that holds a NaN. */
template <int LANES = WARP>
__device__ inline Prefix warp_prefix(float value) {
#pragma unroll
    for (int distance = 1; distance < LANES; distance *= 2) {
        const float lower = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane_index() >= distance)
            value += lower;
    }

    const float before = __shfl_up_sync(ALL_LANES, value, 1);
    return {lane_index() == 0 ? 0.0f : before, __shfl_sync(ALL_LANES, value, LANES - 1)};
}

/* Every thread gets the sum. The block must pass another barrier before it uses `warp_sums` again. */
template <int WARPS, typename T>
__device__ inline T block_sum(T value, T (&warp_sums)[WARPS]) {
    static_assert((WARPS & (WARPS - 1)) == 0, "the block's size must be a power of two");

    value = warp_sum(value);
    if (lane_index() == 0)
        warp_sums[warp_index()] = value;
    __syncthreads();
    return warp_sum<WARPS>(warp_sums[lane_index() % WARPS]);
}
