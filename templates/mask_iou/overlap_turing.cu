/* overlap.cu for GPUs whose tensor cores cannot AND bits, those before compute capability 8.0. A block owns the same
 * pairs. A warp counts one row of them at a time, and reads the columns' bits again from L1. */
#include "overlap.cu"

__device__ inline u32 common_bits(uint4 a, uint4 b) {
    return __popc(a.x & b.x) + __popc(a.y & b.y) + __popc(a.z & b.z) + __popc(a.w & b.w);
}

/* A mask past the end stands for the last one, and is left out when the pairs are decided. */
template <int TILE>
__device__ inline const uint4 *bits_at(const uint4 *bits, int place, u32 masks, u32 row_vectors) {
    return bits + static_cast<i64>(min(mask_at<TILE>(place), masks - 1)) * row_vectors;
}

__device__ inline u32 count_area(const uint4 *own, u32 row_vectors) {
    u32 area = 0;
    for (u32 vector = lane_index(); vector < row_vectors; vector += WARP)
        area += common_bits(own[vector], own[vector]);
    return warp_sum(area);
}

template <int TILE>
__device__ inline void count_row(const uint4 *bits, int row, u32 masks, u32 row_vectors, Totals<TILE> &totals) {
    u32 counts[TILE] = {};
    for (u32 vector = lane_index(); vector < row_vectors; vector += WARP) {
        const uint4 own = bits_at<TILE>(bits, row, masks, row_vectors)[vector];
#pragma unroll
        for (int column = 0; column < TILE; column++)
            counts[column] += common_bits(own, bits_at<TILE>(bits, TILE + column, masks, row_vectors)[vector]);
    }

#pragma unroll
    for (int column = 0; column < TILE; column++) {
        const u32 total = warp_sum(counts[column]);
        if (lane_index() == 0)
            totals.intersections[row][column] = total;
    }
}

template <int TILE, int WARPS>
__global__ void __launch_bounds__(WARPS *WARP)
    flag_overlaps_by_popc(const uint4 *bits, const i64 *last_occluded, u8 *flags, u32 masks, u32 row_vectors,
                          float threshold, bool reverse) {
    __shared__ Totals<TILE> totals;
    if (blockIdx.x < blockIdx.y)
        return;

    for (int place = warp_index(); place < 2 * TILE; place += WARPS) {
        const u32 area = count_area(bits_at<TILE>(bits, place, masks, row_vectors), row_vectors);
        if (lane_index() == 0) {
            totals.areas[place] = area;
            totals.last_occluded[place] = last_occluded[min(mask_at<TILE>(place), masks - 1)];
        }
        if (place < TILE)
            count_row(bits, place, masks, row_vectors, totals);
    }
    __syncthreads();

    for (int pair = threadIdx.x; pair < TILE * TILE; pair += WARPS * WARP) {
        const int row = pair / TILE;
        const int column = TILE + pair % TILE;
        if (mask_at<TILE>(row) < masks && mask_at<TILE>(column) < masks)
            decide(totals, row, column, flags, threshold, reverse);
    }
}
