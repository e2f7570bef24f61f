/* A single-pass prefix sum that holds each tile in registers.
 *
 * A block scans a tile, posts its total, and looks back at the totals posted since its own previous tile. It never
 * waits for another block's prefix, only for totals, so there is no chain of dependencies through the grid: a tile's
 * carry is one round trip away. While one block waits for it, the SM's other blocks keep memory busy. */
#include "../common/mailbox.cuh"
#include "schedule.cuh"
#include "segment.cuh"

template <Order ORDER>
__device__ int draw_for_block(const Schedule<ORDER> &schedule, int turn) {
    if constexpr (ORDER == Order::strided)
        return schedule.draw(turn);

    __shared__ int tile;
    if (threadIdx.x == 0)
        tile = schedule.draw(turn);
    __syncthreads();
    return tile;
}

/* Scans the totals of a tile's segments. `before` is that of the calling warp's segment. */
template <int WARPS>
__device__ Prefix scan_across_warps(float segment_total) {
    __shared__ float segment_totals[WARPS];
    if (lane_index() == 0)
        segment_totals[warp_index()] = segment_total;
    __syncthreads();

    const Prefix segments = warp_prefix<WARPS>(segment_totals[lane_index() % WARPS]);
    return {__shfl_sync(ALL_LANES, segments.before, warp_index()), segments.total};
}

template <int WARPS, int ROWS, Order ORDER>
__global__ void __launch_bounds__(32 * WARPS)
    scan_look_back(const float *x, float *y, i64 n, int tile_count, Mailbox *totals, u32 *counter) {
    __shared__ double warp_sums[WARPS];
    const Schedule<ORDER> schedule = {tile_count, counter};

    u32 run = 0;
    double carry = 0; /* The sum of the tiles below `carried`. */
    int carried = 0;
    for (int turn = 0, tile; (tile = draw_for_block(schedule, turn)) < tile_count; turn++) {
        const i64 start = (static_cast<i64>(tile) * WARPS + warp_index()) * ROWS * ROW;
        if (turn == 0)
            run = totals[tile].current_run();

        float4 rows[ROWS];
        load_quads<ROW>(rows, x, start + lane_index() * 4, n);
        const Prefix within_tile = scan_across_warps<WARPS>(scan_segment(rows));
        if (threadIdx.x == 0)
            totals[tile].post(within_tile.total, run);

        carry += block_sum(collect<WARPS * WARP, 2>(totals, carried + threadIdx.x, tile, run), warp_sums);
        carried = tile;
        store_segment(rows, static_cast<float>(carry + within_tile.before), y, start, n);
    }
}
