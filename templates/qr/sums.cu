/* Adds up the partial sums that the blocks of an earlier launch have left in global memory, in a fixed order. */
#include "instructions.cuh"

namespace qr {

/* Each sum has `terms` terms of `floats` floats, a multiple of 128, one after another, and replaces the first. A block
 * takes 128 floats of one sum, and each of its WARPS warps some of the terms, so that many loads are in flight. */
template <int WARPS>
__global__ void __launch_bounds__(32 * WARPS) add_terms(float *sums, int floats, int terms) {
    constexpr int PIECE = 4 * WARP_SIZE;
    __shared__ __align__(16) float of_warps[WARPS][PIECE];
    const int warp = threadIdx.x / WARP_SIZE;
    const int place = threadIdx.x % WARP_SIZE * 4;
    const int pieces = floats / PIECE;
    sums += static_cast<long long>(blockIdx.x / pieces) * terms * floats + blockIdx.x % pieces * PIECE + place;

    await_previous_kernel();
    admit_next_kernel();
    Quad sum = {};
#pragma unroll 4
    for (int term = warp; term < terms; term += WARPS)
        sum += load<4>(sums + term * floats);
    store_shared(&of_warps[warp][place], sum);
    __syncthreads();

    if (warp == 0)
        store_global(sums, add_rows<WARPS, 4, PIECE>(&of_warps[0][place]));
}

} // namespace qr
