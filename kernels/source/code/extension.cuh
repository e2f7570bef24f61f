// What the device code of a PyTorch extension may take from torch/extension.h. See source/device_code.h.
// Its own names are long, since a tuned constant may have any short one.
#include <assert.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#define C10_WARP_SIZE 32
#define CUDA_KERNEL_ASSERT(condition) assert(condition)
#define TUNER_INLINE __host__ __device__ __forceinline__

namespace c10 {

// Arithmetic is in float. The result is rounded unless the other operand is a wider floating-point number.
template <typename Native>
struct Narrow {
    Native native;

    Narrow() = default;
    TUNER_INLINE Narrow(float number) : native(number) {
    }
    TUNER_INLINE Narrow(const Native &number) : native(number) {
    }
    TUNER_INLINE operator float() const {
        return static_cast<float>(native);
    }
    TUNER_INLINE operator Native() const {
        return native;
    }
    TUNER_INLINE Narrow operator-() const {
        return -static_cast<float>(native);
    }

#define TUNER_WITH(symbol, Other, Wide, Result)                                                                        \
    friend TUNER_INLINE Result operator symbol(Narrow left, Other right) {                                             \
        return Wide(float(left)) symbol Wide(right);                                                                   \
    }                                                                                                                  \
    friend TUNER_INLINE Result operator symbol(Other left, Narrow right) {                                             \
        return Wide(left) symbol Wide(float(right));                                                                   \
    }
#define TUNER_OPERATOR(symbol, Own, Single, Double)                                                                    \
    friend TUNER_INLINE Own operator symbol(Narrow left, Narrow right) {                                               \
        return float(left) symbol float(right);                                                                        \
    }                                                                                                                  \
    TUNER_WITH(symbol, float, float, Single)                                                                           \
    TUNER_WITH(symbol, double, double, Double)                                                                         \
    TUNER_WITH(symbol, int, float, Own) TUNER_WITH(symbol, int64_t, float, Own)
#define TUNER_ARITHMETIC(symbol)                                                                                       \
    TUNER_OPERATOR(symbol, Narrow, float, double)                                                                      \
    friend TUNER_INLINE Narrow &operator symbol##=(Narrow &left, Narrow right) {                                       \
        return left = left symbol right;                                                                               \
    }                                                                                                                  \
    friend TUNER_INLINE float &operator symbol##=(float &left, Narrow right) {                                         \
        return left = left symbol right;                                                                               \
    }
#define TUNER_COMPARISON(symbol) TUNER_OPERATOR(symbol, bool, bool, bool)

    // clang-format off
    TUNER_ARITHMETIC(+) TUNER_ARITHMETIC(-) TUNER_ARITHMETIC(*) TUNER_ARITHMETIC(/)
    TUNER_COMPARISON(==) TUNER_COMPARISON(!=) TUNER_COMPARISON(<) TUNER_COMPARISON(<=) TUNER_COMPARISON(>) TUNER_COMPARISON(>=)
    // clang-format on
};

using Half = Narrow<__half>;
using BFloat16 = Narrow<__nv_bfloat16>;

template <typename Native>
__device__ float widened(Narrow<Native>);
__device__ float widened(float);
__device__ double widened(double);
__device__ int64_t widened(int);
__device__ int64_t widened(int64_t);

template <typename Element, bool is_on_device = true>
using acc_type = decltype(widened(Element()));
template <typename Element>
using opmath_type = acc_type<Element>;

template <typename Element>
struct DefaultPtrTraits {};
template <typename Element>
struct RestrictPtrTraits {};

// `Extents` are an accessor's own arrays, or point into those of the one that was indexed.
template <typename Element, size_t axes, typename Index, typename Extents>
struct Accessor {
    Element *start;
    Extents sizes;
    Extents strides;

    __device__ Element *data() const {
        return start;
    }
    __device__ Index size(Index axis) const {
        return sizes[axis];
    }
    __device__ Index stride(Index axis) const {
        return strides[axis];
    }
    __device__ decltype(auto) operator[](Index position) const {
        if constexpr (axes == 1) {
            return start[position * strides[0]];
        } else {
            return Accessor<Element, axes - 1, Index, const Index *>{start + position * strides[0], sizes + 1,
                                                                     strides + 1};
        }
    }
};

template <typename Element, size_t axes, template <typename> class = DefaultPtrTraits, typename Index = int64_t>
using PackedTensorAccessor = Accessor<Element, axes, Index, Index[axes]>;
template <typename Element, size_t axes, template <typename> class = DefaultPtrTraits>
using PackedTensorAccessor32 = Accessor<Element, axes, int32_t, int32_t[axes]>;
template <typename Element, size_t axes, template <typename> class = DefaultPtrTraits>
using PackedTensorAccessor64 = Accessor<Element, axes, int64_t, int64_t[axes]>;

} // namespace c10

namespace at {
using namespace c10;
}
namespace torch {
using namespace c10;
}

template <typename Element, typename Term>
__device__ __forceinline__ Element gpuAtomicAdd(Element *sum, Term term) {
    return atomicAdd(sum, static_cast<Element>(term));
}

template <typename Native, typename Term>
__device__ __forceinline__ c10::Narrow<Native> gpuAtomicAdd(c10::Narrow<Native> *sum, Term term) {
    return atomicAdd(&sum->native, Native(static_cast<float>(term)));
}

#ifdef __CUDACC_RTC__
#define TUNER_STD_FROM(scope, name)                                                                                    \
    namespace std {                                                                                                    \
    using scope::name;                                                                                                 \
    }
#undef INFINITY
#define INFINITY __builtin_bit_cast(float, 0x7F800000)
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LN2 0.69314718055994530942
#define M_PI 3.14159265358979323846
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#ifndef INT_MAX
#define INT_MAX INT32_MAX
#define INT_MIN INT32_MIN
#endif
typedef unsigned uint;

// The few that most kernels use, since PyTorch's wheels come without libcu++.
namespace std {

template <typename First, typename Second>
struct is_same {
    static constexpr bool value = false;
};
template <typename First>
struct is_same<First, First> {
    static constexpr bool value = true;
};
template <typename First, typename Second>
constexpr bool is_same_v = is_same<First, Second>::value;

template <typename Number>
TUNER_INLINE constexpr Number min(Number left, Number right) {
    return right < left ? right : left;
}
template <typename Number>
TUNER_INLINE constexpr Number max(Number left, Number right) {
    return left < right ? right : left;
}

template <typename Number>
struct numeric_limits;

#define TUNER_LIMITS(Number, specifier, least, most, lowest_one, step, beyond)                                         \
    template <>                                                                                                        \
    struct numeric_limits<Number> {                                                                                    \
        static TUNER_INLINE specifier Number min() {                                                                   \
            return least;                                                                                              \
        }                                                                                                              \
        static TUNER_INLINE specifier Number max() {                                                                   \
            return most;                                                                                               \
        }                                                                                                              \
        static TUNER_INLINE specifier Number lowest() {                                                                \
            return lowest_one;                                                                                         \
        }                                                                                                              \
        static TUNER_INLINE specifier Number epsilon() {                                                               \
            return step;                                                                                               \
        }                                                                                                              \
        static TUNER_INLINE specifier Number infinity() {                                                              \
            return beyond;                                                                                             \
        }                                                                                                              \
    };
TUNER_LIMITS(float, constexpr, FLT_MIN, FLT_MAX, -FLT_MAX, FLT_EPSILON, INFINITY)
TUNER_LIMITS(double, constexpr, DBL_MIN, DBL_MAX, -DBL_MAX, DBL_EPSILON, INFINITY)
TUNER_LIMITS(c10::Half, , 0x1p-14F, 65504.0F, -65504.0F, 0x1p-10F, INFINITY)
TUNER_LIMITS(c10::BFloat16, , FLT_MIN, 0x1.FEp127F, -0x1.FEp127F, 0x1p-7F, INFINITY)
TUNER_LIMITS(int32_t, constexpr, INT32_MIN, INT32_MAX, INT32_MIN, 0, 0)
TUNER_LIMITS(int64_t, constexpr, INT64_MIN, INT64_MAX, INT64_MIN, 0, 0)

} // namespace std
#else
#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#define TUNER_STD_FROM(scope, name)
#endif
