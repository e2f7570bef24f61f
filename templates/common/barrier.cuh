/* Barriers in shared memory, and the bulk copies that complete on them. Needs compute capability 9.0. */
#pragma once

#include "types.cuh"

__device__ inline u32 shared_address(const void *pointer) {
    return static_cast<u32>(__cvta_generic_to_shared(pointer));
}

/* A phase ends when the expected threads have arrived and the bytes that they announced have landed. What a thread
 * wrote before it arrived is visible to those that waited. */
class Barrier {
  public:
    /* One thread calls this, and the block synchronizes before the first use. */
    __device__ void initialize(int arrivals) {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals) : "memory");
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }

    __device__ void arrive() {
        asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
    }

    /* Arrives, and holds the phase open until so many bytes have landed. */
    __device__ void arrive_expecting(u32 bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                     : "memory");
    }

    /* Arrives, and holds the phase open until the copy has landed. The addresses and the size are multiples of 16. */
    __device__ void arrive_with_copy(void *shared_target, const void *global_source, u32 bytes) {
        arrive_expecting(bytes);
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     :
                     : "r"(shared_address(shared_target)), "l"(global_source), "r"(bytes), "r"(shared_address(this))
                     : "memory");
    }

    /* Waits for the end of a phase, counted from 0. The barrier must be in that phase or the next. */
    __device__ void wait(int phase) {
        u32 ended = 0;
        while (!ended) {
            asm volatile("{ .reg .pred ended;"
                         "  mbarrier.try_wait.parity.shared.b64 ended, [%1], %2;"
                         "  selp.u32 %0, 1, 0, ended; }"
                         : "=r"(ended)
                         : "r"(shared_address(this)), "r"(phase & 1)
                         : "memory");
        }
    }

  private:
    u64 state;
};
