/* Floats in quads: four neighbours, aligned to 16 bytes, that move in one access. */
#pragma once

#include "memory.cuh"

template <Cache CACHE = Cache::normal>
__device__ inline float4 load_quad(const float *source) {
    const uint4 words = load_vector<CACHE>(source);
    return {__uint_as_float(words.x), __uint_as_float(words.y), __uint_as_float(words.z), __uint_as_float(words.w)};
}

__device__ inline void store_quad(float *target, float4 quad) {
    store_vector<Cache::normal>(
        target, {__float_as_uint(quad.x), __float_as_uint(quad.y), __float_as_uint(quad.z), __float_as_uint(quad.w)});
}

/* Loads COUNT quads that lie STRIDE floats apart, from index `first`. Elements from `n` on read as zero. */
template <int STRIDE, int COUNT>
__device__ inline void load_quads(float4 (&quads)[COUNT], const float *x, i64 first, i64 n) {
    if (first + (COUNT - 1) * STRIDE + 4 <= n) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            quads[i] = load_quad(x + first + i * STRIDE);
        return;
    }

    const int left = static_cast<int>(n - first);
    const auto element = [&](int offset) { return offset < left ? x[first + offset] : 0.0f; };
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        quads[i] = {element(i * STRIDE), element(i * STRIDE + 1), element(i * STRIDE + 2), element(i * STRIDE + 3)};
}

/* The reverse. Elements from `n` on are dropped. */
template <int STRIDE, int COUNT>
__device__ inline void store_quads(const float4 (&quads)[COUNT], float *y, i64 first, i64 n) {
    if (first + (COUNT - 1) * STRIDE + 4 <= n) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            store_quad(y + first + i * STRIDE, quads[i]);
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
