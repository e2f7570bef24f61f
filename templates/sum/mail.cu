/* The sum of n floats, with the blocks' sums added in a fixed order.
 *
 * Every block posts its sum, and the last of the grid collects them: one store and one load, with no fence and no
 * memset. The collector alone waits, so the others need not be resident with it. */
#include "../common/mailbox.cuh"
#include "tiles.cuh"

constexpr u32 RUN = 1;

template <int BLOCK, int QUADS, Cache LOADS>
__global__ void __launch_bounds__(BLOCK, 1)
    sum_by_mail(const float *x, float *result, i64 n, u32 tile_quads, Mailbox *mailboxes) {
    __shared__ float own_sums[BLOCK / WARP];
    __shared__ float collected_sums[BLOCK / WARP];

    const int collector = gridDim.x - 1;
    if (threadIdx.x == 0)
        mailboxes[blockIdx.x].prefetch();
    __syncwarp(); /* Keeps the prefetch ahead of the loads. */

    const float own = block_sum(sum_own_tiles<BLOCK, QUADS, LOADS>(x, n, tile_quads), own_sums);
    if (blockIdx.x != collector) {
        if (threadIdx.x == 0)
            mailboxes[blockIdx.x].post(own, RUN);
        return;
    }

    const double collected = collect<BLOCK, 4>(mailboxes, threadIdx.x, collector, RUN);
#pragma unroll 1
    for (int block = threadIdx.x; block < collector; block += BLOCK)
        mailboxes[block].clear();

    const float others = block_sum(static_cast<float>(collected), collected_sums);
    if (threadIdx.x == 0)
        *result = others + own;
}
