/* ring.cu for compute capability 10.0 and later.
 *
 * A bulk copy to `shared::cluster` must allow for a target in another block, which on 12.x takes a slow path. From
 * PTX 8.6, which these GPUs need anyway, a copy can say that its target is the block's own. */
#include "../common/barrier.cuh"

struct BlockBarrier : Barrier {
    __device__ void arrive_with_copy(void *shared_target, const void *global_source, u32 bytes) {
        arrive_expecting(bytes);
        asm volatile("cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     :
                     : "r"(shared_address(shared_target)), "l"(global_source), "r"(bytes), "r"(shared_address(this))
                     : "memory");
    }
};

#define Barrier BlockBarrier
#include "ring.cu"
#undef Barrier
