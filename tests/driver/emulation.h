// Enough of CUDA C++ to run simple kernels on the host, one thread after another. They cannot use barriers.
#ifndef TESTS_DRIVER_EMULATION_H
#define TESTS_DRIVER_EMULATION_H

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#define EMULATED
#define __global__
#define __device__
#define __shared__
#define __constant__

#define __launch_bounds__(threads)

using std::isfinite;
using std::isnan;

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

inline double __longlong_as_double(long long bits) {
    return same_bits<double>(bits);
}

inline double atomicAdd(double *sum, double term) {
    return std::exchange(*sum, *sum + term);
}

// Between two looks at the clock, a busy neighbour has a turn.
inline unsigned long long global_time_ns() {
    static unsigned long long now_ns;
    const char *neighbour = std::getenv("TEST_DRIVER_SHARED");
    return now_ns += neighbour && std::strcmp(neighbour, "idle") != 0 ? 2000000 : 10000;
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
