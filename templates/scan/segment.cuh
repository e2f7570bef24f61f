/* A segment is one warp's part of a tile: ROWS rows of 128 consecutive floats, of which each lane holds one quad. */
#pragma once

#include "../common/collectives.cuh"
#include "../common/quads.cuh"

constexpr int ROW = WARP * 4;

__device__ inline void add_to_quad(float4 &quad, float offset) {
    quad = {quad.x + offset, quad.y + offset, quad.z + offset, quad.w + offset};
}

/* Replaces the segment by its own prefix sums, and returns its total. The rows' shuffles overlap each other. */
template <int ROWS>
__device__ inline float scan_segment(float4 (&rows)[ROWS]) {
    float total = 0;
#pragma unroll
    for (float4 &quad : rows) {
        quad.y += quad.x;
        quad.z += quad.y;
        quad.w += quad.z;

        const Prefix lanes = warp_prefix(quad.w);
        add_to_quad(quad, total + lanes.before);
        total += lanes.total;
    }
    return total;
}

/* Stores a scanned segment that begins at index `start`, given the sum of all that precedes it. */
template <int ROWS>
__device__ inline void store_segment(float4 (&rows)[ROWS], float before, float *y, i64 start, i64 n) {
#pragma unroll
    for (float4 &quad : rows)
        add_to_quad(quad, before);
    store_quads<ROW>(rows, y, start + lane_index() * 4, n);
}
