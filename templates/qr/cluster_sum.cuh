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
        if (threadIdx.x == 0) {
            inbox.open();
            inbox.expect(sizeof(quads));
        }
#pragma unroll
        for (int quad = 0; quad < COUNT / 4; quad++)
            store_shared(quads[quad][threadIdx.x], values.quad(4 * quad));
        cluster_barrier();

        for (int quad = rank; quad < COUNT / 4; quad += blocks)
            add_one(quads[quad][threadIdx.x], blocks);

        inbox.await(0);
#pragma unroll
        for (int quad = 0; quad < COUNT / 4; quad++)
            values.set_quad(4 * quad, load<4>(quads[quad][threadIdx.x]));
#endif
    }

  private:
    __device__ void add_one(float *quad, int blocks) {
        constexpr int IN_FLIGHT = 8;
        Quad sum = {};
        for (int first = 0; first < blocks; first += IN_FLIGHT) {
            Quad terms[IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                terms[i] = first + i < blocks ? load_from_peer(quad, first + i) : Quad{};
#pragma unroll
            for (const Quad &term : terms)
                sum += term;
        }

        for (int peer = 0; peer < blocks; peer++)
            inbox.send(quad, peer, sum);
    }

    alignas(16) float quads[COUNT / 4][THREADS][4];
    Inbox inbox;
};

} // namespace qr
