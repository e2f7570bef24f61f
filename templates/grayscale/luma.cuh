/* BT.601 luma of samples that are packed into 32-bit words: one float, or four bytes, to a word. */
#pragma once

#include "../common/types.cuh"

constexpr float RED_WEIGHT = 0.299f;
constexpr float GREEN_WEIGHT = 0.587f;
constexpr float BLUE_WEIGHT = 0.114f;

/* From 2^23 on, a float's low bits count in units, so a byte goes in or comes out with no conversion instruction.
 * Those issue at an eighth of the rate of arithmetic, and four to a pixel would bound the u8 kernels. */
constexpr float UNITS = 0x1p23f;
constexpr u32 UNITS_BITS = 0x4b000000;

/* The rounded product of a weight and sample `index` of `words`. */
template <typename Sample>
__device__ inline float weigh(float weight, const u32 *words, int index) {
    if constexpr (sizeof(Sample) == 4) {
        return __fmul_rn(weight, __uint_as_float(words[index]));
    } else {
        /* A permute has room for one immediate. With the constant first, that is the selector, which varies. */
        const float raised = __uint_as_float(__byte_perm(UNITS_BITS, words[index / 4], 0x3214 + index % 4));

        /* weight * UNITS is exact, so this rounds once, and to the same float as weight * byte does. */
        return __fmaf_rn(weight, raised, -weight * UNITS);
    }
}

/* The luma of the samples at these indices of `words`. A byte is truncated, and has garbage above it. */
template <typename Sample>
__device__ inline u32 luma_bits(const u32 *words, int red, int green, int blue) {
    const float luma = weigh<Sample>(RED_WEIGHT, words, red) + weigh<Sample>(GREEN_WEIGHT, words, green) +
                       weigh<Sample>(BLUE_WEIGHT, words, blue);
    return __float_as_uint(sizeof(Sample) == 4 ? luma : __fadd_rz(luma, UNITS));
}

/* One word of output: the pixel at sample `first` of `words` and, for bytes, the three after it. */
template <typename Sample, int PIXEL_STRIDE, int CHANNEL_STRIDE>
__device__ inline u32 luma_word(const u32 *words, int first) {
    const auto pixel = [&](int index) {
        const int red = first + index * PIXEL_STRIDE;
        return luma_bits<Sample>(words, red, red + CHANNEL_STRIDE, red + 2 * CHANNEL_STRIDE);
    };

    if constexpr (sizeof(Sample) == 4)
        return pixel(0);
    else
        return __byte_perm(__byte_perm(pixel(0), pixel(1), 0x40), __byte_perm(pixel(2), pixel(3), 0x40), 0x5410);
}

/* One pixel, from samples that are not packed. */
template <typename Sample>
__device__ inline Sample luma(Sample red, Sample green, Sample blue) {
    return static_cast<Sample>(__fmul_rn(RED_WEIGHT, red) + __fmul_rn(GREEN_WEIGHT, green) +
                               __fmul_rn(BLUE_WEIGHT, blue));
}
