/* Barriers in shared memory, and the copies from global memory that complete on them. */
#pragma once

#include "instructions.cuh"

namespace qr {

/* A phase ends when the expected threads have arrived and their copies have landed. */
class Barrier {
  public:
    /* One thread calls this, and the block synchronises before the first use. */
    __device__ void open(int arrivals) {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals) : "memory");
#if __CUDA_ARCH__ >= 900
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
    }

    __device__ void arrive() {
        asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
    }

    /* Arrives once all that this thread has started with copy_async has landed. */
    __device__ void arrive_after_copies() {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(this)) : "memory");
    }

    /* Arrives, and holds the phase open until the copy engine has moved the floats. Needs compute capability 9.0. */
    __device__ void arrive_with_bulk_copy(float *shared, const float *global, int floats) {
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %3;\n"
                     "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], %3, [%0];" ::"r"(
                         shared_address(this)),
                     "r"(shared_address(shared)), "l"(global), "r"(4 * floats)
                     : "memory");
    }

    /* Waits for the end of a phase, counted from 0. The barrier must be in that phase or the next. */
    __device__ void await(unsigned phase) {
        asm volatile("{\n"
                     ".reg .pred ended;\n"
                     "again:\n"
#if __CUDA_ARCH__ >= 900
                     "mbarrier.try_wait.parity.shared.b64 ended, [%0], %1;\n"
#else
                     "mbarrier.test_wait.parity.shared.b64 ended, [%0], %1;\n"
#endif
                     "@!ended bra again;\n"
                     "}" ::"r"(shared_address(this)),
                     "r"(phase % 2)
                     : "memory");
    }

  private:
    unsigned long long state;
};

/* The two sides of the hardware's barrier number `id`, above 0, between `threads` threads in all. */
__device__ inline void signal_warps(int id, int threads) {
    asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

__device__ inline void await_warps(int id, int threads) {
    asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

} // namespace qr
