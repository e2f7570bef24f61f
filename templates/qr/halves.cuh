/* Products with the accuracy of FP32 on FP16 tensor cores.
 *
 * A number is the sum of two FP16 halves, high and low, which hold 22 of its bits, and a product is low high + high low
 * + high high. That keeps as many bits as the usual three TF32 products, at twice their rate, and a split factor takes
 * no more memory than a whole one. Tensor cores round their running sum toward zero, an error that grows with the
 * length of the sum instead of its square root. So the small terms go first, every product starts from zero, and long
 * sums are left to FP32 additions. */
#pragma once

#include "tensor_instructions.cuh"

namespace qr {

/* FP16 has little range. No element of V, T or G exceeds 4, so they all take this scale. */
constexpr int FACTOR_EXPONENT = 13;
constexpr float FACTOR_SCALE = 1 << FACTOR_EXPONENT;

/* Two neighbouring numbers. */
struct Halves {
    unsigned high;
    unsigned low;
};

__device__ inline Halves split(float first, float second) {
    const unsigned high = pack_fp16(first, second);
    const Floats<2> rounded = unpack_fp16(high);
    return {high, pack_fp16(first - rounded[0], second - rounded[1])};
}

/* A warp's 16 x 8 of a right factor. */
struct RightHalves {
    unsigned high[2];
    unsigned low[2];
};

/* A warp's 16 x 16 of a left factor. */
struct LeftHalves {
    unsigned high[4];
    unsigned low[4];

    LeftHalves() = default;

    /* The transpose of two neighbouring right factors. */
    __device__ LeftHalves(const RightHalves &first, const RightHalves &second)
        : high{first.high[0], second.high[0], first.high[1], second.high[1]}, low{first.low[0], second.low[0],
                                                                                  first.low[1], second.low[1]} {
    }

    /* From two neighbouring results of 16 x 8. */
    __device__ explicit LeftHalves(const Floats<8> &values) {
#pragma unroll
        for (int pair = 0; pair < 4; pair++) {
            const Halves halves = split(values[2 * pair], values[2 * pair + 1]);
            high[pair] = halves.high;
            low[pair] = halves.low;
        }
    }
};

template <int STEPS>
__device__ Quad multiply(const LeftHalves (&left)[STEPS], const RightHalves (&right)[STEPS]) {
    Quad product = {};
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        warp_multiply(product, left[step].low, right[step].high);
        warp_multiply(product, left[step].high, right[step].low);
    }
#pragma unroll
    for (int step = 0; step < STEPS; step++)
        warp_multiply(product, left[step].high, right[step].high);
    return product;
}

constexpr int CORE_FLOATS = 32;

/* A scaled matrix of ROWS rows in memory, in halves. A core is 8 x 8 halves, column by column. The tensor cores read it
 * either way round, so one copy serves both V^T C and V Z. For 8 columns after another, each group of 8 rows has a core
 * of high halves and then one of low halves. */
template <int ROWS>
struct SplitMatrix {
    static constexpr int GROUP_STRIDE = 2 * CORE_FLOATS;
    static constexpr int EIGHTH_STRIDE = 8 * ROWS;

    float *data;

    __device__ float *core(int group, int eighth, bool low = false) const {
        return data + (eighth * EIGHTH_STRIDE + group * GROUP_STRIDE + (low ? CORE_FLOATS : 0));
    }

    __device__ float *at(int group, unsigned column, bool low = false) const {
        return core(group, column / 8, low) + column % 8 * 4;
    }

    /* To either kind of memory, as SHARED says. */
    template <bool SHARED = false>
    __device__ void store_group(int group, int column, const Floats<8> &values) const {
        const LeftHalves halves(values);
        Quad high;
        Quad low;
#pragma unroll
        for (int pair = 0; pair < 4; pair++) {
            high[pair] = __uint_as_float(halves.high[pair]);
            low[pair] = __uint_as_float(halves.low[pair]);
        }
        if constexpr (SHARED) {
            store_shared(at(group, column), high);
            store_shared(at(group, column, true), low);
        } else {
            store_global(at(group, column), high);
            store_global(at(group, column, true), low);
        }
    }

    /* From shared memory, the terms from 16 `step` on of the results from 8 `eighth` on. The sum runs over the rows, or
     * over the columns when CROSSED. */
    template <bool CROSSED>
    __device__ RightHalves load_shared(int step, int eighth) const {
        const int second = threadIdx.x / 8 % 2;
        const float *line = (CROSSED ? core(0, second) : core(second, 0)) + threadIdx.x / 16 % 2 * CORE_FLOATS;
        const int offset = CROSSED ? 2 * step * EIGHTH_STRIDE + eighth * GROUP_STRIDE
                                   : 2 * step * GROUP_STRIDE + eighth * EIGHTH_STRIDE;
        RightHalves right;
        load_cores<CROSSED>(right.high, right.low, line + threadIdx.x % 8 * 4 + offset);
        return right;
    }

    /* The same from global memory, for a sum over the rows. */
    __device__ RightHalves load_global(int step, int eighth) const {
        const int lane = threadIdx.x % WARP_SIZE;
        RightHalves right;
#pragma unroll
        for (int half = 0; half < 2; half++) {
            right.high[half] = __float_as_uint(core(2 * step + half, eighth)[lane]);
            right.low[half] = __float_as_uint(core(2 * step + half, eighth, true)[lane]);
        }
        return right;
    }
};

} // namespace qr
