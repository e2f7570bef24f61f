/* The reading half of the sum: blocks stride over tiles of the input, each with a whole tile's loads in flight. */
#pragma once

#include "../common/collectives.cuh"
#include "../common/quads.cuh"

/* The calling thread's share of its block's tiles. The first BLOCK threads call this. A tile has `tile_quads` quads,
 * at most BLOCK x QUADS. The running total is a double, so the error does not grow with the number of tiles.
 *
 * A kernel that calls it asks for one block per SM in its launch bounds. Else the assembler saves registers by issuing
 * the loads one after another. */
template <int BLOCK, int QUADS, Cache LOADS>
__device__ inline float sum_own_tiles(const float *x, i64 n, u32 tile_quads) {
    const u64 whole_quads = static_cast<u64>(n) / 4;
    const u64 stride = static_cast<u64>(gridDim.x) * tile_quads;

    double total = 0;
#pragma unroll 1
    for (u64 start = static_cast<u64>(blockIdx.x) * tile_quads; start < whole_quads; start += stride) {
        const u32 count = whole_quads - start < tile_quads ? whole_quads - start : tile_quads;
        const int left = static_cast<int>(count - threadIdx.x);
        const float *source = x + (start + threadIdx.x) * 4;

        float4 quads[QUADS];
#pragma unroll
        for (int i = 0; i < QUADS; i++)
            quads[i] = i * BLOCK < left ? load_quad<LOADS>(source + i * BLOCK * 4) : float4{};
        total += sum_quads<QUADS>(quads);
    }

    if (blockIdx.x == 0 && whole_quads * 4 + threadIdx.x < n)
        total += x[whole_quads * 4 + threadIdx.x];
    return static_cast<float>(total);
}
