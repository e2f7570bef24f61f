/* Which block scans which tile. A block's tiles ascend, and a tile waits for lower ones only, so the scan makes
 * progress as long as every tile below a started one belongs to a block that is running. */
#pragma once

#include "../common/types.cuh"

enum class Order {
    strided, /* Block b takes tiles b, b + blocks, ... It costs nothing, but needs a cooperative launch. */
    claimed, /* Running blocks draw tiles from a counter, so fast SMs take more, and memory is walked in order. */
};

template <Order ORDER>
struct Schedule {
    int tile_count;
    u32 *counter; /* Zero between runs. */

    /* The block's tile in its turn 0, 1, ... One thread asks, and stops at the first answer past the end: the counter
     * is then drawn from once per tile and once per block, and the last draw wraps it to zero. */
    __device__ int draw(int turn) const {
        if constexpr (ORDER == Order::strided)
            return blockIdx.x + turn * gridDim.x;
        else
            return atomicInc(counter, tile_count + gridDim.x - 1);
    }
};
