/* The warps that work on one panel together. A block has one such group, or two that take the panels in turn. */
#pragma once

#include "barrier.cuh"

namespace qr {

template <int WARPS_, int GROUPS>
struct WarpGroup {
    static constexpr int WARPS = WARPS_;
    static constexpr int THREADS = WARPS * WARP_SIZE;

    __device__ static int index() {
        return GROUPS == 1 ? 0 : warp_index() / unsigned(WARPS);
    }

    /* Within the group. */
    __device__ static unsigned thread() {
        return GROUPS == 1 ? threadIdx.x : threadIdx.x % THREADS;
    }

    __device__ static void synchronise() {
        if constexpr (GROUPS == 1)
            __syncthreads();
        else
            await_warps(1 + threadIdx.x / THREADS, THREADS);
    }
};

} // namespace qr
