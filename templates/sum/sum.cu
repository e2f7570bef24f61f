/* The sum of n floats, in one launch and with no memset.
 *
 * Blocks stride over tiles of BLOCK x QUADS x 4 floats, with a whole tile's loads in flight. Reading is bound by
 * memory, so the two kernels differ only in the microsecond that follows it: how the blocks' sums become one. */
#include "../common/collectives.cuh"
#include "../common/mailbox.cuh"
#include "../common/quads.cuh"

/* The running total is a double, so the error does not grow with the number of tiles. */
template <int BLOCK, int QUADS, Cache LOADS>
__device__ float sum_own_tiles(const float *x, i64 n) {
    constexpr i64 TILE = BLOCK * QUADS * 4;
    __shared__ float warp_sums[BLOCK / WARP];

    double total = 0;
    for (i64 first = blockIdx.x * TILE + threadIdx.x * 4; first < n; first += gridDim.x * TILE) {
        float4 quads[QUADS];
        load_quads<BLOCK * 4, LOADS>(quads, x, first, n);
        total += sum_quads<QUADS>(quads);
    }
    return block_sum(static_cast<float>(total), warp_sums);
}

/* Every block posts its sum, and the last of the grid collects them. That costs one store and one load, and the order
 * of additions is fixed. The collector alone waits, so the others need not be resident with it. */
template <int BLOCK, int QUADS, Cache LOADS>
__global__ void __launch_bounds__(BLOCK) sum_by_mail(const float *x, float *result, i64 n, Mailbox *mailboxes) {
    __shared__ float warp_sums[BLOCK / WARP];

    const u32 run = mailboxes[blockIdx.x].current_run();
    const float own = sum_own_tiles<BLOCK, QUADS, LOADS>(x, n);
    if (threadIdx.x == 0)
        mailboxes[blockIdx.x].post(own, run);
    if (blockIdx.x != gridDim.x - 1)
        return;

    const double collected = collect<BLOCK, 4>(mailboxes, threadIdx.x, blockIdx.x, run);
    const float others = block_sum(static_cast<float>(collected), warp_sums);
    if (threadIdx.x == 0)
        *result = others + own;
}

/* Zero between runs. */
struct Accumulator {
    double total;
    u32 finished_blocks;
};

/* Every block adds its sum to an accumulator, and the last to finish empties that into the result. No block waits,
 * but the order of additions changes from run to run. */
template <int BLOCK, int QUADS, Cache LOADS>
__global__ void __launch_bounds__(BLOCK) sum_by_atomics(const float *x, float *result, i64 n, Accumulator *shared) {
    const float own = sum_own_tiles<BLOCK, QUADS, LOADS>(x, n);
    if (threadIdx.x != 0)
        return;

    atomicAdd(&shared->total, static_cast<double>(own));
    __threadfence();
    if (atomicInc(&shared->finished_blocks, gridDim.x - 1) != gridDim.x - 1)
        return;

    __threadfence();
    const u64 bits = atomicExch(reinterpret_cast<u64 *>(&shared->total), 0);
    *result = static_cast<float>(__longlong_as_double(bits));
}
