/* The sum of n floats, with the clusters' sums added straight into the result. Needs compute capability 9.0.
 *
 * Nothing is read back from L2 after the input, which saves most of a microsecond. Each atomic addition rounds at the
 * result's magnitude, so there must be few: warps first send their sums to the shared memory of their cluster's
 * leading block. There an extra warp, the clerk, adds them up. While the others read, it also makes sure that the
 * result has been cleared, which saves a memset. The launch must be cooperative. */
#include "../common/cluster.cuh"
#include "tiles.cuh"

/* Returns once the first cluster's clerk has zeroed the result. It tells each other cluster through a flag, which is
 * lowered again for the next run. A whole warp calls this, and there are no more clusters than lanes. */
__device__ void await_cleared_result(float *result, u32 *flags, int cluster, int cluster_count) {
    if (cluster == 0) {
        if (lane_index() == 0)
            *result = 0;
        __syncwarp();
        if (0 < lane_index() && lane_index() < cluster_count)
            asm volatile("st.release.gpu.global.u32 [%0], 1;" ::"l"(flags + lane_index()) : "memory");
    } else if (lane_index() == 0) {
        for (u32 raised = 0; !raised;)
            asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(raised) : "l"(flags + cluster) : "memory");
        flags[cluster] = 0;
    }
    __syncwarp();
}

/* atomicAdd flushes subnormal numbers to zero. Beside a term of 2^-100 or more, that loses less than rounding does. */
__device__ void add_to_result(float *result, float term) {
    if (fabsf(term) >= 0x1p-100f) {
        atomicAdd(result, term);
        return;
    }
    u32 *bits = reinterpret_cast<u32 *>(result);
    for (u32 assumed = 0, found;
         (found = atomicCAS(bits, assumed, __float_as_uint(__uint_as_float(assumed) + term))) != assumed;)
        assumed = found;
}

/* Where a cluster's warps leave their sums. Only the leading block's is used. */
template <int WARPS>
struct Inbox {
    float sums[WARPS];
    Barrier filled;

    __device__ void open() {
        filled.initialize(1);
        filled.arrive_expecting(sizeof sums);
        publish_barriers_to_cluster();
    }

    __device__ float total() {
        static_assert(WARPS % WARP == 0, "every lane takes as many sums");
        filled.wait(0);

        float own = 0;
#pragma unroll
        for (int i = 0; i < WARPS; i += WARP)
            own += sums[i + lane_index()];
        return warp_sum(own);
    }
};

template <int BLOCK, int QUADS, int CLUSTER, Cache LOADS>
__global__ void __launch_bounds__(BLOCK + WARP, 1)
    sum_by_clusters(const float *x, float *result, i64 n, u32 tile_quads, u32 *flags) {
    constexpr int READERS = BLOCK / WARP;
    __shared__ Inbox<CLUSTER * READERS> inbox;

    const int rank = blockIdx.x % CLUSTER;
    if (rank == 0 && threadIdx.x == BLOCK)
        inbox.open();
    __syncwarp();
    cluster_arrive();

    if (warp_index() < READERS) {
        const float sum = warp_sum(sum_own_tiles<BLOCK, QUADS, LOADS>(x, n, tile_quads));
        cluster_wait();
        if (lane_index() == 0)
            send_to_block(0, &inbox.sums[rank * READERS + warp_index()], sum, &inbox.filled);
    } else if (rank == 0) {
        await_cleared_result(result, flags, blockIdx.x / CLUSTER, gridDim.x / CLUSTER);
        cluster_wait();
        const float total = inbox.total();
        if (lane_index() == 0)
            add_to_result(result, total);
    }
}
