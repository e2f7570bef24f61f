// Enough of CUDA C++ to run simple kernels on the host, one thread after another. They cannot use barriers.
#ifndef TESTS_DRIVER_EMULATION_H
#define TESTS_DRIVER_EMULATION_H

#include <algorithm>
#include <cmath>
#include <cstring>

#define EMULATED
#define __global__
#define __device__
#define __shared__
#define __constant__

using std::isfinite;

struct Extents {
    unsigned x;
    unsigned y;
    unsigned z;
};
inline Extents gridDim, blockDim, blockIdx, threadIdx;

struct __half {
    unsigned short bits;
};
using half = __half;

template <typename To, typename From>
To same_bits(From from) {
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

inline float __uint_as_float(unsigned bits) {
    return same_bits<float>(bits);
}

inline unsigned __float_as_uint(float number) {
    return same_bits<unsigned>(number);
}

inline long long __double_as_longlong(double number) {
    return same_bits<long long>(number);
}

inline double cospi(double turns) {
    return std::cos(M_PI * turns);
}

inline void atomicMin(unsigned long long *word, unsigned long long value) {
    *word = std::min(*word, value);
}

inline long long clock64() {
    static long long cycles;
    return cycles += 1 << 20;
}

inline void __trap() {
    __builtin_trap();
}

#endif
