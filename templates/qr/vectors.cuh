/* Floats in registers: short arrays that move to and from memory with the widest access that fits, and exponents. */
#pragma once

namespace qr {

template <int COUNT>
struct Floats {
    float at[COUNT];

    __device__ float &operator[](int index) {
        return at[index];
    }

    __device__ float operator[](int index) const {
        return at[index];
    }

    template <int LENGTH = 4>
    __device__ Floats<LENGTH> part(int first) const {
        Floats<LENGTH> values;
#pragma unroll
        for (int index = 0; index < LENGTH; index++)
            values[index] = at[first + index];
        return values;
    }

    template <int LENGTH>
    __device__ void set_part(int first, const Floats<LENGTH> &values) {
#pragma unroll
        for (int index = 0; index < LENGTH; index++)
            at[first + index] = values[index];
    }

    __device__ Floats operator*(float factor) const {
        Floats products;
#pragma unroll
        for (int index = 0; index < COUNT; index++)
            products[index] = at[index] * factor;
        return products;
    }

    __device__ void operator+=(const Floats &other) {
#pragma unroll
        for (int index = 0; index < COUNT; index++)
            at[index] += other[index];
    }
};

using Quad = Floats<4>;

/* Of a number that is not negative. Zero and subnormal numbers give -127. */
__device__ inline int exponent_of(float magnitude) {
    return (__float_as_int(magnitude) >> 23) - 127;
}

/* For exponents from -126 to 127. */
__device__ inline float power_of_two(int exponent) {
    return __int_as_float((exponent + 127) << 23);
}

/* If COUNT is 2 or 4, the address must be a multiple of that many floats. */
template <int COUNT>
__device__ Floats<COUNT> load(const float *source) {
    if constexpr (COUNT == 4) {
        const float4 quad = *reinterpret_cast<const float4 *>(source);
        return {quad.x, quad.y, quad.z, quad.w};
    } else if constexpr (COUNT == 2) {
        const float2 pair = *reinterpret_cast<const float2 *>(source);
        return {pair.x, pair.y};
    } else {
        Floats<COUNT> values;
#pragma unroll
        for (int index = 0; index < COUNT; index++)
            values[index] = source[index];
        return values;
    }
}

/* Adds COUNT neighbouring floats from each of ROWS rows, PITCH floats apart, as a tree. */
template <int ROWS, int COUNT, int PITCH>
__device__ Floats<COUNT> add_rows(const float *top) {
    if constexpr (ROWS == 1) {
        return load<COUNT>(top);
    } else {
        Floats<COUNT> sums = add_rows<ROWS / 2, COUNT, PITCH>(top);
        sums += add_rows<ROWS - ROWS / 2, COUNT, PITCH>(top + ROWS / 2 * PITCH);
        return sums;
    }
}

__device__ inline void store_shared(float *target, Quad values) {
    *reinterpret_cast<float4 *>(target) = {values[0], values[1], values[2], values[3]};
}

/* Through the intrinsic, because the compiler breaks up a plain vector store whose address it has rearranged. */
__device__ inline void store_global(float *target, Quad values) {
    __stwb(reinterpret_cast<float4 *>(target), float4{values[0], values[1], values[2], values[3]});
}

} // namespace qr
