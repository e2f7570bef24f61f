/* How a number reaches the tensor cores: as the sum of two FP16 halves, high and low, which hold 22 of its bits.
 *
 * FP16 has little range, so numbers are first scaled by a power of two. Reflectors have a known size, and are kept in
 * memory in this form: 16 neighbours take the room of 16 floats, all their high halves first. */
#pragma once

#include "instructions.cuh"

namespace qr {

/* No element of V or Y exceeds 2, so this cannot overflow, and nothing above 2^-39 is lost to underflow. */
constexpr int FACTOR_EXPONENT = 14;
constexpr float FACTOR_SCALE = 1 << FACTOR_EXPONENT;

constexpr int HALVES_GROUP = 16;
constexpr int LOW_HALVES = HALVES_GROUP / 2; /* How many floats after the high halves they lie. */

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

__device__ inline Floats<2> join(Halves halves) {
    Floats<2> pair = unpack_fp16(halves.high);
    pair += unpack_fp16(halves.low);
    return pair;
}

/* Where the high half of an even `index` lies in its row, in floats. */
__device__ inline int place_of_halves(int index) {
    return index / HALVES_GROUP * HALVES_GROUP + index % HALVES_GROUP / 2;
}

/* Writes 2 or 4 neighbours that are already scaled. `target` is their place_of_halves. */
template <int COUNT>
__device__ void store_halves(float *target, const Floats<COUNT> &values) {
    Floats<COUNT / 2> high;
    Floats<COUNT / 2> low;
#pragma unroll
    for (int pair = 0; pair < COUNT / 2; pair++) {
        const Halves halves = split(values[2 * pair], values[2 * pair + 1]);
        high[pair] = __uint_as_float(halves.high);
        low[pair] = __uint_as_float(halves.low);
    }
    store_global(target, high);
    store_global(target + LOW_HALVES, low);
}

} // namespace qr
