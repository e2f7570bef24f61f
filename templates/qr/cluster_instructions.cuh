/* The PTX instructions by which the blocks of a cluster meet and reach into each other's shared memory. They need
 * compute capability 9.0. */
#pragma once

#include "instructions.cuh"

namespace qr {

/* The two halves of a barrier over the cluster. A block that others have reached into passes one before it exits. */
__device__ inline void cluster_arrive() {
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
#endif
}

__device__ inline void cluster_wait() {
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
}

/* Orders each block's writes to its own shared memory before the others' reads. It leaves out global memory, and with
 * that a wait for every access in flight, where the compiler can say so. */
__device__ inline void cluster_barrier() {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
    asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
#else
    asm volatile("fence.acq_rel.cluster;" ::: "memory");
#endif
    cluster_arrive();
    cluster_wait();
}

/* The address of the same variable in block `rank` of the cluster. */
__device__ inline unsigned peer_address(const void *shared, int rank) {
    unsigned address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(shared)), "r"(rank));
    return address;
}

__device__ inline Quad load_from_peer(const float *shared, int rank) {
    Quad value;
    asm volatile("ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(value[0]), "=f"(value[1]), "=f"(value[2]), "=f"(value[3])
                 : "r"(peer_address(shared, rank))
                 : "memory");
    return value;
}

/* Counts the bytes that the blocks of a cluster send to this one. It lives in shared memory and works in rounds: one
 * thread says how much to expect, and any thread may wait for it. */
class Inbox {
  public:
    __device__ void open() {
        asm volatile("mbarrier.init.shared.b64 [%0], 1;\n"
                     "fence.mbarrier_init.release.cluster;" ::"r"(shared_address(this))
                     : "memory");
    }

    __device__ void expect(int bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                     : "memory");
    }

    /* Writes to `shared` in block `rank`, and reports to that block's inbox. */
    __device__ void send(float *shared, int rank, Quad value, bool wanted = true) {
        asm volatile(
            QR_IF("st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%1], {%2, %3, %4, %5}, [%6];")::"r"(
                int(wanted)),
            "r"(peer_address(shared, rank)), "f"(value[0]), "f"(value[1]), "f"(value[2]), "f"(value[3]),
            "r"(peer_address(this, rank))
            : "memory");
    }

    __device__ void await(int round) {
        asm volatile("{\n"
                     ".reg .pred arrived;\n"
                     "again:\n"
                     "mbarrier.try_wait.parity.shared.b64 arrived, [%0], %1;\n"
                     "@!arrived bra again;\n"
                     "}" ::"r"(shared_address(this)),
                     "r"(round % 2)
                     : "memory");
    }

  private:
    unsigned long long state;
};

} // namespace qr
