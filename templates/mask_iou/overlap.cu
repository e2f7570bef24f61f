/*
 * Flags the masks that overlap. Intersections are the product of the bit matrix with its transpose, which the tensor
 * cores form by AND and population count; areas are its product with ones.
 *
 * A block owns TILE x TILE pairs of the upper triangle over all of their pixels, so it decides them itself and no count
 * reaches global memory. Its warps split the pixels. The order of a row's bits does not matter, so fragments come
 * straight from L2, 16 bytes a lane, with no staging.
 */
#include "../common/collectives.cuh"
#include "chain.cuh"

/* The lanes of a fragment form 8 groups of 4. A group holds one row of B, or two rows of A that are 8 apart. */
constexpr int GROUPS = 8;
constexpr int MEMBERS = 4;

/* 16 x 8 counts. A lane has columns 2 * member and the next, of row `group` and then of row `group` + 8. */
struct Counts {
    u32 cells[4];

    /* 512 more pixels. */
    __device__ void add(uint4 upper, uint4 lower, uint4 column) {
        add(upper.x, lower.x, upper.y, lower.y, column.x, column.y);
        add(upper.z, lower.z, upper.w, lower.w, column.z, column.w);
    }

    __device__ void add(u32 a0, u32 a1, u32 a2, u32 a3, u32 b0, u32 b1) {
        asm("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc "
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+r"(cells[0]), "+r"(cells[1]), "+r"(cells[2]), "+r"(cells[3])
            : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
    }
};

/* A block's masks are numbered from 0: the TILE of its rows, then the TILE of its columns. */
template <int TILE>
__device__ inline u32 mask_at(int place) {
    return place < TILE ? blockIdx.y * TILE + place : blockIdx.x * TILE + place - TILE;
}

template <int TILE>
struct Totals {
    u32 intersections[TILE][TILE + 1];
    u32 areas[2 * TILE];
    i64 last_occluded[2 * TILE];
};

/* One warp's part of the totals. */
template <int TILE>
struct Tally {
    static constexpr int BANDS = TILE / GROUPS; /* Of 8 masks, on each side. */
    Counts intersections[BANDS / 2][BANDS];
    Counts areas[BANDS];

    __device__ void add(const uint4 (&bands)[2 * BANDS]) {
#pragma unroll
        for (int i = 0; i < BANDS; i++) {
            areas[i].add(bands[2 * i], bands[2 * i + 1], {~0u, ~0u, ~0u, ~0u});
#pragma unroll
            for (int row = 0; row < BANDS / 2; row++)
                intersections[row][i].add(bands[2 * row], bands[2 * row + 1], bands[BANDS + i]);
        }
    }

    __device__ void hand_in(Totals<TILE> &totals) const {
        const int group = lane_index() / MEMBERS;
        const int member = lane_index() % MEMBERS;
#pragma unroll
        for (int i = 0; i < BANDS; i++) {
            if (member < 2)
                atomicAdd(&totals.areas[16 * i + 8 * member + group], member ? areas[i].cells[2] : areas[i].cells[0]);
#pragma unroll
            for (int cell = 0; cell < 2 * BANDS; cell++) {
                u32 *total = &totals.intersections[cell / 2 * 8 + group][8 * i + 2 * member + cell % 2];
                atomicAdd(total, intersections[cell / 4][i].cells[cell % 4]);
            }
        }
    }
};

/* A mask past the end stands for the last one, and is left out when the pairs are decided. */
template <int TILE, int WARPS>
__device__ inline Tally<TILE> count(const uint4 *bits, u32 masks, u32 row_vectors) {
    constexpr int BANDS = 2 * TILE / GROUPS;
    Tally<TILE> tally = {};

#pragma unroll 2
    for (u32 start = warp_index() * MEMBERS; start < row_vectors; start += WARPS * MEMBERS) {
        uint4 bands[BANDS];
#pragma unroll
        for (int i = 0; i < BANDS; i++) {
            const i64 mask = min(mask_at<TILE>(i * GROUPS + lane_index() / MEMBERS), masks - 1);
            bands[i] = __ldcg(bits + mask * row_vectors + start + lane_index() % MEMBERS);
        }
        tally.add(bands);
    }
    return tally;
}

__device__ inline bool gives_way(i64 own, i64 other, bool reverse) {
    return other > -1 && (reverse ? own < other : own > other);
}

template <int TILE>
__device__ inline void decide(const Totals<TILE> &totals, int row, int column, u8 *flags, float threshold,
                              bool reverse) {
    const u32 both = totals.intersections[row][column - TILE];
    const u32 either = totals.areas[row] + totals.areas[column] - both;
    if (!(__fdiv_rn(both, max(either, 1u)) >= threshold))
        return;

    if (gives_way(totals.last_occluded[row], totals.last_occluded[column], reverse))
        flags[mask_at<TILE>(row)] = 1;
    if (gives_way(totals.last_occluded[column], totals.last_occluded[row], reverse))
        flags[mask_at<TILE>(column)] = 1;
}

template <int TILE, int WARPS>
__global__ void __launch_bounds__(WARPS *WARP)
    flag_overlaps(const uint4 *bits, const i64 *last_occluded, u8 *flags, u32 masks, u32 row_vectors, float threshold,
                  bool reverse) {
    __shared__ Totals<TILE> totals;
    let_next_kernel_start();
    if (blockIdx.x < blockIdx.y)
        return;

    for (int pair = threadIdx.x; pair < TILE * TILE; pair += WARPS * WARP)
        totals.intersections[pair / TILE][pair % TILE] = 0;
    if (threadIdx.x < 2 * TILE) {
        totals.areas[threadIdx.x] = 0;
        totals.last_occluded[threadIdx.x] = last_occluded[min(mask_at<TILE>(threadIdx.x), masks - 1)];
    }
    __syncthreads();

    await_previous_kernel();
    count<TILE, WARPS>(bits, masks, row_vectors).hand_in(totals);
    __syncthreads();

    for (int pair = threadIdx.x; pair < TILE * TILE; pair += WARPS * WARP) {
        const int row = pair / TILE;
        const int column = TILE + pair % TILE;
        if (mask_at<TILE>(row) < masks && mask_at<TILE>(column) < masks)
            decide(totals, row, column, flags, threshold, reverse);
    }
}
