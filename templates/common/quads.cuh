/* A thread's share of a tile of floats: COUNT quads of four neighbours, STRIDE floats apart, from index `first`. */
#pragma once

#include "memory.cuh"

/* Elements from `n` on read as zero. Away from the end, all the loads are in flight together. */
template <int STRIDE, Cache CACHE = Cache::normal, int COUNT>
__device__ inline void load_quads(float4 (&quads)[COUNT], const float *x, i64 first, i64 n) {
    if (first + (COUNT - 1) * STRIDE + 4 <= n) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const uint4 words = load_vector<CACHE>(x + first + i * STRIDE);
            quads[i] = {__uint_as_float(words.x), __uint_as_float(words.y), __uint_as_float(words.z),
                        __uint_as_float(words.w)};
        }
        return;
    }

    const int left = static_cast<int>(n - first);
    const auto element = [&](int offset) { return offset < left ? x[first + offset] : 0.0f; };
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        quads[i] = {element(i * STRIDE), element(i * STRIDE + 1), element(i * STRIDE + 2), element(i * STRIDE + 3)};
}

/* Elements from `n` on are dropped. */
template <int STRIDE, int COUNT>
__device__ inline void store_quads(const float4 (&quads)[COUNT], float *y, i64 first, i64 n) {
    if (first + (COUNT - 1) * STRIDE + 4 <= n) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const uint4 words = {__float_as_uint(quads[i].x), __float_as_uint(quads[i].y), __float_as_uint(quads[i].z),
                                 __float_as_uint(quads[i].w)};
            store_vector<Cache::normal>(y + first + i * STRIDE, words);
        }
        return;
    }

    const int left = static_cast<int>(n - first);
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const float elements[] = {quads[i].x, quads[i].y, quads[i].z, quads[i].w};
#pragma unroll
        for (int j = 0; j < 4; j++) {
            if (i * STRIDE + j < left)
                y[first + i * STRIDE + j] = elements[j];
        }
    }
}

/* Adds in a balanced tree, so that the rounding error grows with the logarithm of COUNT. */
template <int COUNT>
__device__ inline float sum_quads(const float4 *quads) {
    if constexpr (COUNT == 1)
        return (quads->x + quads->y) + (quads->z + quads->w);
    else
        return sum_quads<COUNT / 2>(quads) + sum_quads<COUNT - COUNT / 2>(quads + COUNT / 2);
}
