// Arrays of any element type. Kernels walk them with a grid-sized stride, so any grid will do.
// The files of this folder are compiled as one text, which starts with this one.

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

// All that the kernels know of an element's type.
struct Format {
    int bytes;
    short fraction_bits; // 0 for an integer.
    bool is_signed;
    bool is_narrow; // An integer is a truth value. A float has no infinity, and only all ones is NaN.
};

struct alignas(16) Chunk {
    u64 low;
    u64 high;
};

static __device__ u64 thread_rank() {
    return u64(blockIdx.x) * blockDim.x + threadIdx.x;
}

static __device__ u64 thread_count() {
    return u64(gridDim.x) * blockDim.x;
}

static __device__ u64 load_bits(const void *array, Format format, u64 index) {
    return format.bytes == 8   ? static_cast<const u64 *>(array)[index]
           : format.bytes == 4 ? static_cast<const u32 *>(array)[index]
           : format.bytes == 2 ? static_cast<const u16 *>(array)[index]
                               : static_cast<const u8 *>(array)[index];
}

static __device__ void store_bits(void *array, Format format, u64 index, u64 bits) {
    if (format.bytes == 8) {
        static_cast<u64 *>(array)[index] = bits;
    } else if (format.bytes == 4) {
        static_cast<u32 *>(array)[index] = u32(bits);
    } else if (format.bytes == 2) {
        static_cast<u16 *>(array)[index] = u16(bits);
    } else {
        static_cast<u8 *>(array)[index] = u8(bits);
    }
}

static __device__ u64 all_ones(Format format) {
    return ~0ULL >> (64 - 8 * format.bytes);
}

static __device__ long long extend_sign(Format format, u64 bits) {
    const int spare = 64 - 8 * format.bytes;
    return static_cast<long long>(bits << spare) >> spare;
}

// A float of fewer than 32 bits is a float's top bits, but for the width of its exponent.
struct ShortFloat {
    int shift;    // From its fraction to a float's.
    u32 infinity; // Its bits; without one, those of NaN.
    u32 sign;
    u32 bias;

    __device__ explicit ShortFloat(Format format)
        : shift(23 - format.fraction_bits), sign(1U << (8 * format.bytes - 1)) {
        infinity = sign - (1U << format.fraction_bits);
        bias = infinity >> format.fraction_bits >> 1;
        infinity = format.is_narrow ? sign - 1 : infinity;
    }

    __device__ float decode(u32 bits) const {
        const u32 magnitude = bits & ~sign;
        const float number = magnitude >= infinity
                                 ? __uint_as_float(magnitude << shift | 0x7F800000)
                                 : __uint_as_float(magnitude << shift) * __uint_as_float((254 - bias) << 23);
        return bits & sign ? -number : number;
    }

    // It saturates.
    __device__ u32 encode(float number) const {
        const u32 rebiased = __float_as_uint(fabsf(number) * __uint_as_float(bias << 23));
        const u32 magnitude = (rebiased + (1U << shift >> 1)) >> shift;
        return (number < 0 ? sign : 0) | (magnitude < infinity ? magnitude : infinity - 1);
    }
};

static __device__ double decode(Format format, u64 bits) {
    if (format.fraction_bits == 0) {
        return format.is_signed ? double(extend_sign(format, bits)) : double(bits);
    }
    return format.bytes == 8   ? __longlong_as_double(static_cast<long long>(bits))
           : format.bytes == 4 ? __uint_as_float(u32(bits))
                               : ShortFloat(format).decode(u32(bits));
}

static __device__ u64 encode(Format format, double number) {
    if (format.fraction_bits == 0) {
        return format.is_narrow ? number >= 1 : u64(static_cast<long long>(floor(number)));
    }
    return format.bytes == 8   ? u64(__double_as_longlong(number))
           : format.bytes == 4 ? __float_as_uint(float(number))
                               : ShortFloat(format).encode(float(number));
}

static __device__ double load(const void *array, Format format, u64 index) {
    return decode(format, load_bits(array, format, index));
}

static __device__ void store(void *array, Format format, u64 index, double number) {
    store_bits(array, format, index, encode(format, number));
}
