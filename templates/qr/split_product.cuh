/* A matrix product with the accuracy of FP32 on FP16 tensor cores: low high + high low + high high.
 *
 * This keeps as many bits as the usual three TF32 products, at twice their rate, and a split factor takes no more
 * memory than a whole one. Tensor cores round their running sum toward zero, an error that grows with the length of the
 * sum instead of its square root. So the small terms go first, every product starts from zero, and long sums are left
 * to the caller's FP32 additions. */
#pragma once

#include "halves.cuh"
#include "tensor_instructions.cuh"

namespace qr {

enum Instruction {
    mma,
    wgmma
};

/* A thread's share of a warp's 16 x LENGTH matrix, in the tensor cores' layout. Of each 8 places along the length, lane
 * 4 g + t holds places 2 t and 2 t + 1 of two lines: here the neighbours 2 g and 2 g + 1. */
template <int LENGTH>
struct Lines {
    static constexpr int STEPS = LENGTH / 4;
    Floats<LENGTH / 2> values;

    /* How far this thread's element number `step` of a line lies beyond its first. */
    __device__ static constexpr int distance(int step) {
        return step / 2 * 8 + step % 2;
    }

    __device__ float &at(int line, int step) {
        return values[step / 2 * 4 + line * 2 + step % 2];
    }
};

/* The left factor, 16 x K per warp. Each line is scaled by a power of two that puts its largest element near the top of
 * FP16's range. */
template <int K>
struct LeftFactor {
    Fragment high[K / 16];
    Fragment low[K / 16];
    float unscale[2]; /* Per line, what undoes the scales of both factors. */

    __device__ explicit LeftFactor(Lines<K> lines) {
#pragma unroll
        for (int line = 0; line < 2; line++) {
            const int exponent = max(exponent_of(largest(lines, line)), -126 + 2 * FACTOR_EXPONENT);
            const float scale = power_of_two(FACTOR_EXPONENT - exponent);
            unscale[line] = power_of_two(exponent - 2 * FACTOR_EXPONENT);
#pragma unroll
            for (int step = 0; step < K / 4; step += 2) {
                const Halves halves = split(lines.at(line, step) * scale, lines.at(line, step + 1) * scale);
                pin(high[step / 4][step % 4 + line] = halves.high);
                pin(low[step / 4][step % 4 + line] = halves.low);
            }
        }
    }

  private:
    __device__ static float largest(Lines<K> &lines, int line) {
        float magnitudes[2] = {};
#pragma unroll
        for (int step = 0; step < K / 4; step++)
            magnitudes[step % 2] = fmaxf(magnitudes[step % 2], fabsf(lines.at(line, step)));

        float magnitude = fmaxf(magnitudes[0], magnitudes[1]);
        magnitude = fmaxf(magnitude, __shfl_xor_sync(WHOLE_WARP, magnitude, 1));
        return fmaxf(magnitude, __shfl_xor_sync(WHOLE_WARP, magnitude, 2));
    }
};

/* The right factor, N x K halves in shared memory, lies in K / SLAB swizzled slabs of N rows. */
constexpr int SLAB = 32;

/* Starts to copy a right factor with all THREADS threads of a block. What lies beyond `rows` and `columns` is zero. */
template <int N, int K, int THREADS>
__device__ void fetch_right_factor(float *buffer, const float *source, int pitch, int rows, int columns) {
    constexpr int ROWS_PER_PASS = THREADS / 8;
    static_assert(N % ROWS_PER_PASS == 0 && K % SLAB == 0);
    const int row = threadIdx.x / 8;
    const int quad = threadIdx.x % 8;
    source += row * pitch + 4 * quad;
    buffer += row * SLAB + 4 * (quad ^ row % 8);

#pragma unroll
    for (int down = 0; down < N; down += ROWS_PER_PASS, source += ROWS_PER_PASS * pitch)
#pragma unroll
        for (int across = 0; across < K; across += SLAB)
            copy_async<4>(buffer + across * N + down * SLAB, source + across, row + down < rows && across < columns);
}

/* Takes in 16 terms of each sum, whose halves of the right factor begin `place` floats into its rows. */
template <Instruction INSTRUCTION, bool ACCUMULATE, int N>
__device__ void multiply_group(Lines<N> &product, const Fragment &left, const float *right, int place) {
    const float *slab = right + place / SLAB * SLAB * N;
    if constexpr (INSTRUCTION == Instruction::wgmma) {
        constexpr int PIECE = N < 64 ? N : 64;
#pragma unroll
        for (int row = 0; row < N; row += PIECE)
            warpgroup_multiply<PIECE, ACCUMULATE>(&product.values[row / 2], left, slab + row * SLAB + place % SLAB);
    } else {
        if constexpr (!ACCUMULATE)
            product = {};
        const int quad = (place % SLAB / 4 + threadIdx.x / 8 % 2) ^ threadIdx.x % 8;
#pragma unroll
        for (int row = 0; row < N; row += 8)
            warp_multiply(&product.values[row / 2], left, slab + (row + threadIdx.x % 8) * SLAB + 4 * quad);
    }
}

/* sum += sign * left right^T */
template <Instruction INSTRUCTION, int N, int K>
__device__ void add_product(Lines<N> &sum, float sign, const LeftFactor<K> &left, const float *right) {
    Lines<N> product;
    if constexpr (INSTRUCTION == Instruction::wgmma)
        warpgroup_begin();

    multiply_group<INSTRUCTION, false>(product, left.low[0], right, 0);
#pragma unroll
    for (int k = HALVES_GROUP; k < K; k += HALVES_GROUP)
        multiply_group<INSTRUCTION, true>(product, left.low[k / HALVES_GROUP], right, k);
#pragma unroll
    for (int k = 0; k < K; k += HALVES_GROUP)
        multiply_group<INSTRUCTION, true>(product, left.high[k / HALVES_GROUP], right, k + LOW_HALVES);
#pragma unroll
    for (int k = 0; k < K; k += HALVES_GROUP)
        multiply_group<INSTRUCTION, true>(product, left.high[k / HALVES_GROUP], right, k);

    if constexpr (INSTRUCTION == Instruction::wgmma)
        warpgroup_finish(product.values);
#pragma unroll
    for (int line = 0; line < 2; line++)
#pragma unroll
        for (int step = 0; step < Lines<N>::STEPS; step++)
            sum.at(line, step) = fmaf(product.at(line, step), sign * left.unscale[line], sum.at(line, step));
}

} // namespace qr
