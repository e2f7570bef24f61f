/* Adds up register arrays over the blocks of a cluster, thread by thread. */
#pragma once

#include "cluster_instructions.cuh"

namespace qr {

/* Lives in shared memory, and serves one sum. Each block adds up some of every thread's quads, and sends the sums to
 * where it took the terms from: so when a block has all its sums, nobody is still reading its memory. */
template <int COUNT, int THREADS>
class ClusterSum {
  public:
    __device__ void add(Floats<COUNT> &values, int rank, int blocks) {
#if __CUDA_ARCH__ >= 900
        if (threadIdx.x == 0)
            inbox.open();
#pragma unroll
        for (int quad = 0; quad < COUNT / 4; quad++)
            store_shared(quads[quad][threadIdx.x], values.part(4 * quad));
        cluster_barrier();

        if (blocks == 2)
            add_own_quads<2>(rank);
        else if (blocks == 4)
            add_own_quads<4>(rank);
        else if (blocks == 8)
            add_own_quads<8>(rank);
        else
            add_own_quads<16>(rank);

        if (threadIdx.x == 0)
            inbox.expect(sizeof(quads));
        inbox.await(0);
#pragma unroll
        for (int quad = 0; quad < COUNT / 4; quad++)
            values.set_part(4 * quad, load<4>(quads[quad][threadIdx.x]));
#endif
    }

  private:
    /* All loads are in flight together. */
    template <int BLOCKS>
    __device__ void add_own_quads(int rank) {
        constexpr int OWN = (COUNT / 4 + BLOCKS - 1) / BLOCKS;
        Quad sums[OWN] = {};
#pragma unroll
        for (int own = 0; own < OWN; own++)
#pragma unroll
            for (int peer = 0; peer < BLOCKS; peer++)
                if (COUNT / 4 % BLOCKS == 0 || own * BLOCKS + rank < COUNT / 4)
                    sums[own] += load_from_peer(quads[own * BLOCKS + rank][threadIdx.x], peer);

#pragma unroll
        for (int own = 0; own < OWN; own++)
#pragma unroll
            for (int peer = 0; peer < BLOCKS; peer++)
                if (COUNT / 4 % BLOCKS == 0 || own * BLOCKS + rank < COUNT / 4)
                    inbox.send(quads[own * BLOCKS + rank][threadIdx.x], (peer + rank) % BLOCKS, sums[own]);
    }

    alignas(16) float quads[COUNT / 4][THREADS][4];
    Inbox inbox;
};

} // namespace qr
