// y = -x, with every fault that a variant can have. The fault is a run-time argument, so one binary serves all.
#include "common.cuh"

enum Fault {
    NONE,
    NULL_WRITE,
    HANG,
    HALF_WRITTEN,
    NOT_A_NUMBER,
    INFINITE,
    FAR_OFF,
    PAST_THE_END,
    BEFORE_THE_START,
    CHANGED_INPUT,
    RIGHT_AT_FIRST,
    LUCKY,
    FAR_OFF_ON_ZERO,
    RIGHT_UNTIL_RELOADED_TWICE,
    SLOWED_BY_INPUT,
    SLOWED_BY_SCRATCH,
};

constexpr long long FAULTY_INDEX = 77;
constexpr long long HANG_US = 8000000;

#ifdef COMPILE_FOREVER
template <int DEPTH, long long PATH>
constexpr long long leaves = leaves<DEPTH - 1, 2 * PATH> + leaves<DEPTH - 1, 2 * PATH + 1>;
template <long long PATH>
constexpr long long leaves<0, PATH> = 1;
static_assert(leaves < COMPILE_FOREVER ? 26 : 0, 0 >> 0);
#endif

#ifdef COMPILE_ERROR
static_assert(!COMPILE_ERROR, "asked not to compile");
#endif

inline __device__ int negated(int x) {
    return -x;
}

inline __device__ float negated(float x) {
    return -x;
}

inline __device__ half negated(half x) {
    reinterpret_cast<unsigned short &>(x) ^= 0x8000;
    return x;
}

template <typename T>
__device__ T from_bits(unsigned bits) {
    return reinterpret_cast<T &>(bits);
}

// From once to twice the duration, by where the buffer lies in the test driver's page of 64 KiB.
inline __device__ long long placed_us(long long duration_us, const void *buffer) {
    return duration_us + duration_us * (reinterpret_cast<long long>(buffer) / 4096 % 16) / 15;
}

// Only the test driver keeps these from one loading of the kernel to the next.
__device__ int lucky_runs;
__device__ int loadings;

template <typename T>
__global__ void negate(T *x, T *y, long long n, int fault, long long duration_us, int *runs) {
    const long long i = global_rank();
    const bool lucky = fault == LUCKY && i == 0 && lucky_runs++ < 18;
    if (fault == SLOWED_BY_INPUT || fault == SLOWED_BY_SCRATCH) {
        duration_us = placed_us(duration_us, fault == SLOWED_BY_INPUT ? static_cast<void *>(x) : runs);
    }
    spend_us(fault == HANG ? HANG_US : lucky ? 1 : duration_us);
    if (i >= n || (fault == HALF_WRITTEN && i >= n / 2)) {
        return;
    }
    if (i != FAULTY_INDEX) {
        y[i] = negated(x[i]);
        return;
    }

    T *nowhere = reinterpret_cast<T *>(n >> 62); // Null, but the compiler cannot know.
    T *target = fault == NULL_WRITE ? nowhere : &y[i];
    loadings += fault == RIGHT_UNTIL_RELOADED_TWICE && ++*runs == 1;
    const bool far_off = (fault == RIGHT_UNTIL_RELOADED_TWICE && loadings > 2) || fault == FAR_OFF ||
                         (fault == RIGHT_AT_FIRST && ++*runs > 2) ||
                         (fault == FAR_OFF_ON_ZERO && reinterpret_cast<unsigned short &>(x[i]) == 0);
    *target = fault == NOT_A_NUMBER ? from_bits<T>(0x7FC00000)
              : fault == INFINITE   ? from_bits<T>(0x7F800000)
              : far_off             ? from_bits<T>(sizeof(T) == 2 ? 0x5FD0 : 0x43FA0000) // 500
                                    : negated(x[i]);
    if (fault == PAST_THE_END || fault == BEFORE_THE_START) {
        y[fault == PAST_THE_END ? n : -1] = x[i];
    }
    if (fault == CHANGED_INPUT) {
        x[i] = y[i];
    }
}

template <typename T>
__global__ void negate_reference(const T *x, T *y, long long n) {
    if (global_rank() < n) {
        y[global_rank()] = negated(x[global_rank()]);
    }
}

extern "C" __global__ void negation_residual(const float *x, const float *y, long long n, float *residual) {
    if (global_rank() < n) {
        residual[global_rank()] = fabsf(x[global_rank()] + y[global_rank()]) / 0.5f;
    }
}
