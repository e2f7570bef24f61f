/* The tiles of V that one warp of block.cu makes, and their way to global memory and back into its shared memory.
 *
 * No other warp of its group touches these rows, so the copies need no barrier. Shared memory holds one panel, and a
 * tile of the next starts on its way as soon as the warp has read its place. */
#pragma once

#include "factors.cuh"

namespace qr {

/* The warp has TILES tiles, WARPS tiles apart. A `place` is a lane's address in a tile of a panel in global memory. */
template <int TILES, int WARPS>
struct WarpTiles {
    BlockFactors factors;
    int top; /* The first tile's first row. */
    SplitMatrix<TILES * TILE_ROWS> fetched;

    /* `halves` is as Panel::transposed gives it. */
    __device__ void store_tile(float *&place, int tile, const LeftHalves (&halves)[2]) const {
        const SplitMatrix<CHUNK_ROWS> target = {place};
#pragma unroll
        for (int half = 0; half < 2; half++)
#pragma unroll
            for (int pair = 0; pair < 4; pair++) {
                store_word(target.core(pair / 2, 2 * half + pair % 2), halves[half].high[pair]);
                store_word(target.core(pair / 2, 2 * half + pair % 2, true), halves[half].low[pair]);
            }
        leave_tile(place, tile);
    }

    /* The same into the shared memory of another warp that has these rows. */
    __device__ static void give_tile(const SplitMatrix<TILES * TILE_ROWS> &target, int tile,
                                     const LeftHalves (&halves)[2]) {
        const int lane = threadIdx.x % WARP_SIZE;
#pragma unroll
        for (int half = 0; half < 2; half++)
#pragma unroll
            for (int pair = 0; pair < 4; pair++) {
                const int group = 2 * tile + pair / 2;
                target.core(group, 2 * half + pair % 2)[lane] = __uint_as_float(halves[half].high[pair]);
                target.core(group, 2 * half + pair % 2, true)[lane] = __uint_as_float(halves[half].low[pair]);
            }
    }

    __device__ void fetch_tile(float *&place, int tile, bool wanted) const {
        const SplitMatrix<CHUNK_ROWS> source = {place};
        __syncwarp();
#pragma unroll
        for (int eighth = 0; eighth < 4; eighth++)
            copy_async_if(wanted, fetched.core(2 * tile, eighth) + threadIdx.x % WARP_SIZE * 4, source.core(0, eighth));
        leave_tile(place, tile);
    }

    __device__ float *first_to_store(int panel) const {
        return first_place(panel, 1);
    }

    __device__ float *first_to_fetch(int panel) const {
        return first_place(panel, 4);
    }

    __device__ void fetch(int panel) const {
        float *place = first_to_fetch(panel);
#pragma unroll
        for (int tile = 0; tile < TILES; tile++)
            fetch_tile(place, tile, true);
    }

    __device__ void await() const {
        commit_copies();
        await_copies<0>();
        __syncwarp();
    }

  private:
    __device__ float *first_place(int panel, int lane_floats) const {
        return factors.v_from(top).core(0, panel * PANEL_WIDTH / 8) + opaque(threadIdx.x % WARP_SIZE) * lane_floats;
    }

    /* The tiles keep their rows within a chunk, or alternate between two sets. */
    __device__ void leave_tile(float *&place, int tile) const {
        constexpr int DOWN = WARPS * TILE_ROWS;
        if ((tile + 1) * DOWN % CHUNK_ROWS == 0)
            move_down(place, max(DOWN, CHUNK_ROWS), factors.width);
        place += 8 * ((tile + 1) * DOWN % CHUNK_ROWS - tile * DOWN % CHUNK_ROWS);
    }
};

} // namespace qr
