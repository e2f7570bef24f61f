/* Messages between the blocks of a cluster, through their shared memory. Needs compute capability 9.0. */
#pragma once

#include "barrier.cuh"

/* The thread that initialized barriers calls this before it arrives, so that other blocks may send to them. */
__device__ inline void publish_barriers_to_cluster() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

/* The two halves of a barrier across the cluster, for whole warps. It orders nothing but published barriers. */
__device__ inline void cluster_arrive() {
    asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
}

__device__ inline void cluster_wait() {
    asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
}

/* Where the block of this rank has what the caller has at `pointer`. */
__device__ inline u32 address_in_block(int rank, const void *pointer) {
    u32 address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(rank));
    return address;
}

/* Stores into another block's `target`, and counts four bytes as landed on its `barrier`. */
__device__ inline void send_to_block(int rank, float *target, float value, Barrier *barrier) {
    asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];"
                 :
                 : "r"(address_in_block(rank, target)), "r"(__float_as_uint(value)),
                   "r"(address_in_block(rank, barrier))
                 : "memory");
}
