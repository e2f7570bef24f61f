/* A warp's 16 columns of a matrix, transposed into the left factor of a product with V or a coupling. */
#pragma once

#include "halves.cuh"

namespace qr {

enum Instruction {
    mma,
    wgmma
};

/* A thread's share of a warp's 16 x LENGTH matrix, in the tensor cores' layout: every fourth pair of two lines. */
template <int LENGTH>
using Lines = Floats<LENGTH / 2>;

/* Where in it a line has its element number `step`. */
__device__ constexpr int place_in_lines(int line, int step) {
    return step / 2 * 4 + line * 2 + step % 2;
}

/* The columns have any magnitude, and FP16 has little range. Multiplies each line by a power of two that gives its
 * largest element the exponent TOP. Returns what undoes that, and the scale of a right factor, on a product. */
template <int TOP, int COUNT>
__device__ Floats<2> scale_lines(Floats<COUNT> &lines) {
    Floats<2> unscale;
#pragma unroll
    for (int line = 0; line < 2; line++) {
        float magnitudes[2] = {};
#pragma unroll
        for (int step = 0; step < COUNT / 2; step++)
            magnitudes[step % 2] = fmaxf(magnitudes[step % 2], fabsf(lines[place_in_lines(line, step)]));
        float largest = fmaxf(magnitudes[0], magnitudes[1]);
        largest = fmaxf(largest, __shfl_xor_sync(WHOLE_WARP, largest, 1));
        largest = fmaxf(largest, __shfl_xor_sync(WHOLE_WARP, largest, 2));

        const int exponent = max(exponent_of(largest) - TOP, -126 + FACTOR_EXPONENT);
        unscale[line] = power_of_two(exponent - FACTOR_EXPONENT);
#pragma unroll
        for (int step = 0; step < COUNT / 2; step++)
            lines[place_in_lines(line, step)] *= power_of_two(-exponent);
    }
    return unscale;
}

template <int COUNT>
__device__ void add_scaled(Floats<COUNT> &sum, const Floats<COUNT> &lines, Floats<2> factors) {
#pragma unroll
    for (int place = 0; place < COUNT; place++)
        sum[place] = fmaf(lines[place], factors[place / 2 % 2], sum[place]);
}

template <int K>
struct LeftFactor {
    LeftHalves halves[K / 16];

    LeftFactor() = default;

    __device__ explicit LeftFactor(const Lines<K> &scaled) {
#pragma unroll
        for (int step = 0; step < K / 16; step++) {
            halves[step] = LeftHalves(scaled.template part<8>(8 * step));
#pragma unroll
            for (int pair = 0; pair < 4; pair++) {
                pin(halves[step].high[pair]);
                pin(halves[step].low[pair]);
            }
        }
    }
};

/* 16 x N per warp. With wgmma the warps are free for other work between `start` and `finish`. */
template <Instruction INSTRUCTION, int N>
class Product {
  public:
    /* `right` is a SplitMatrix in shared memory of K x N, or when CROSSED of N x K, which is then transposed. */
    template <bool CROSSED, int K>
    __device__ void start(const LeftFactor<K> &left, float *right) {
        const SplitMatrix<CROSSED ? N : K> matrix = {right};
        if constexpr (INSTRUCTION == Instruction::wgmma)
            start_in_warpgroup<CROSSED>(left, matrix);
        else
            multiply_in_warp<CROSSED>(left, matrix);
    }

    __device__ const Lines<N> &finish() {
        if constexpr (INSTRUCTION == Instruction::wgmma)
            warpgroup_finish(values);
        return values;
    }

  private:
    template <bool CROSSED, int K, typename Right>
    __device__ void multiply_in_warp(const LeftFactor<K> &left, const Right &right) {
#pragma unroll
        for (int eighth = 0; eighth < N / 8; eighth++) {
            RightHalves halves[K / 16];
#pragma unroll
            for (int step = 0; step < K / 16; step++)
                halves[step] = right.template load_shared<CROSSED>(step, eighth);
            values.set_part(4 * eighth, multiply(left.halves, halves));
        }
    }

    template <bool CROSSED, int K, typename Right>
    __device__ void start_in_warpgroup(const LeftFactor<K> &left, const Right &right) {
        constexpr int ALONG = CROSSED ? Right::EIGHTH_STRIDE : Right::GROUP_STRIDE;
        constexpr int ACROSS = CROSSED ? Right::GROUP_STRIDE : Right::EIGHTH_STRIDE;
        constexpr int PIECE = N == 96 ? 32 : N;

        warpgroup_begin();
#pragma unroll
        for (int term = 0; term < 3; term++)
#pragma unroll
            for (int step = 0; step < K / 16; step++)
#pragma unroll
                for (int first = 0; first < N; first += PIECE)
                    warpgroup_multiply<PIECE, CROSSED, ALONG, ACROSS>(
                        &values[first / 2], term == 0 ? left.halves[step].low : left.halves[step].high, right.data,
                        2 * step * ALONG + first / 8 * ACROSS + (term == 1 ? CORE_FLOATS : 0), term + step > 0);
        warpgroup_commit();
    }

    Lines<N> values;
};

} // namespace qr
