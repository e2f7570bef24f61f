#include "inner/guarded.cuh"
#include "inner/shared.cuh"

template <typename How, bool RARE>
__global__ void finish(float *y, bool negated) {
    float &own = y[blockIdx.x * 32 + threadIdx.x];
    own = negated ? -(own + one()) : own + one();
}

struct alignas(128) TensorMap {
    char bytes[128];
};

// Reads its row through the tensor map, and writes it through the pointer.
__global__ void finish_mapped(const __grid_constant__ TensorMap map, float *y, int first_row) {
#if __CUDA_ARCH__ >= 900
    __shared__ alignas(128) float row[32];
    __shared__ unsigned long long arrival;
    const auto barrier = static_cast<unsigned>(__cvta_generic_to_shared(&arrival));
    asm volatile("griddepcontrol.wait;" ::: "memory");
    if (threadIdx.x == 0) {
        asm volatile("{ .reg .pred done;\n"
                     "mbarrier.init.shared.b64 [%0], 1;\n"
                     "fence.proxy.async;\n"
                     "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;\n"
                     "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     " [%1], [%2, {%3, %4}], [%0];\n"
                     "again: mbarrier.try_wait.parity.shared.b64 done, [%0], 0;\n"
                     "@!done bra again; }" ::"r"(barrier),
                     "r"(static_cast<unsigned>(__cvta_generic_to_shared(row))), "l"(&map), "r"(0),
                     "r"(first_row + blockIdx.x)
                     : "memory");
    }
    __syncthreads();
    y[blockIdx.x * 32 + threadIdx.x] = row[threadIdx.x] + one();
#endif
}
