// The kernels that stand around a trial: they make inputs, look for faults, and set the state of the caches.
// Each walks its array with a grid-sized stride, so any grid will do. A search for faults lowers *first to the
// position of each fault that it meets.

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

struct Format {
    int bytes;
    int fraction_bits; // 0 for an integer.
};

constexpr int HALF_FRACTION_BITS = 10;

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

static __device__ float half_to_float(u16 bits) {
    const u32 sign = u32(bits & 0x8000) << 16;
    const u32 magnitude = u32(bits & 0x7FFF) << 13;
    const bool finite = (bits & 0x7C00) != 0x7C00;
    return finite ? __uint_as_float(sign | magnitude) * 0x1p112f : __uint_as_float(sign | magnitude | 0x7F800000);
}

static __device__ u16 float_to_half(float number) {
    const u32 bits = __float_as_uint(fminf(fmaxf(number, -65504.0f), 65504.0f) * 0x1p-112f);
    return u16((bits >> 16 & 0x8000) | ((bits & 0x7FFFFFFF) + 0x1000) >> 13);
}

static __device__ double load_float(const void *array, Format format, u64 index) {
    if (format.bytes == 8) {
        return static_cast<const double *>(array)[index];
    }
    if (format.bytes == 4) {
        return static_cast<const float *>(array)[index];
    }
    const u16 bits = static_cast<const u16 *>(array)[index];
    return format.fraction_bits == HALF_FRACTION_BITS ? half_to_float(bits) : __uint_as_float(u32(bits) << 16);
}

static __device__ u64 encode(Format format, double number) {
    if (format.fraction_bits == 0) {
        return u64(static_cast<long long>(floor(number)));
    }
    if (format.bytes == 8) {
        return u64(__double_as_longlong(number));
    }
    if (format.fraction_bits == HALF_FRACTION_BITS) {
        return float_to_half(float(number));
    }
    const u32 bits = __float_as_uint(float(number));
    return format.bytes == 4 ? bits : (bits + 0x8000) >> 16;
}

static __device__ void store(void *array, Format format, u64 index, double number) {
    const u64 bits = encode(format, number);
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

// In [0, 1): the draw at this position of the seed's SplitMix64 sequence.
static __device__ double uniform(u64 seed, u64 position) {
    u64 bits = seed + (position + 1) * 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
    return double((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

extern "C" __global__ void tuner_fill_uniform(void *array, u64 count, Format format, double low, double high,
                                              u64 seed) {
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        store(array, format, i, low + (high - low) * uniform(seed, i));
    }
}

extern "C" __global__ void tuner_fill_integers(void *array, u64 count, Format format, double low, double high,
                                               u64 seed) {
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        store(array, format, i, low + floor((high - low + 1) * uniform(seed, i)));
    }
}

extern "C" __global__ void tuner_fill_normal(void *array, u64 count, Format format, double mean, double deviation,
                                             u64 seed) {
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        const double radius = sqrt(-2 * log(1 - uniform(seed, 2 * i)));
        store(array, format, i, mean + deviation * radius * cospi(2 * uniform(seed, 2 * i + 1)));
    }
}

// Integers have no NaN. The poison that is sure to be wrong is the complement of the right answer.
extern "C" __global__ void tuner_complement(u8 *to, u64 bytes, const u8 *from) {
    const u64 chunks = bytes / sizeof(Chunk);
    for (u64 i = thread_rank(); i < chunks; i += thread_count()) {
        const Chunk chunk = reinterpret_cast<const Chunk *>(from)[i];
        reinterpret_cast<Chunk *>(to)[i] = {~chunk.low, ~chunk.high};
    }
    for (u64 i = chunks * sizeof(Chunk) + thread_rank(); i < bytes; i += thread_count()) {
        to[i] = u8(~from[i]);
    }
}

static __device__ void find_different_byte(const u8 *a, const u8 *b, u64 start, u64 end, u64 *first) {
    for (u64 i = start; i < end; i++) {
        if (a[i] != b[i]) {
            atomicMin(first, i);
            return;
        }
    }
}

extern "C" __global__ void tuner_find_difference(const u8 *got, u64 bytes, const u8 *expected, u64 *first) {
    const u64 chunks = bytes / sizeof(Chunk);
    for (u64 i = thread_rank(); i < chunks; i += thread_count()) {
        const Chunk a = reinterpret_cast<const Chunk *>(got)[i];
        const Chunk b = reinterpret_cast<const Chunk *>(expected)[i];
        if (a.low != b.low || a.high != b.high) {
            find_different_byte(got, expected, i * sizeof(Chunk), bytes, first);
            return;
        }
    }
    if (thread_rank() == 0) {
        find_different_byte(got, expected, chunks * sizeof(Chunk), bytes, first);
    }
}

extern "C" __global__ void tuner_find_other_byte(const u8 *array, u64 bytes, u8 pattern, u64 *first) {
    for (u64 i = thread_rank(); i < bytes; i += thread_count()) {
        if (array[i] != pattern) {
            atomicMin(first, i);
            return;
        }
    }
}

// A NaN on either side fails both comparisons, and an infinity passes only where the same one is expected.
extern "C" __global__ void tuner_find_error(const void *got, u64 count, const void *expected, Format format,
                                            double absolute, double relative, u64 *first) {
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        const double a = load_float(got, format, i);
        const double b = load_float(expected, format, i);
        if (!(a == b || (isfinite(b) && fabs(a - b) <= absolute + relative * fabs(b)))) {
            atomicMin(first, i);
            return;
        }
    }
}

extern "C" __global__ void tuner_find_excess(const void *residuals, u64 count, Format format, u64 *first) {
    for (u64 i = thread_rank(); i < count; i += thread_count()) {
        const double residual = load_float(residuals, format, i);
        if (!(residual >= 0 && residual <= 1)) {
            atomicMin(first, i);
            return;
        }
    }
}

// Reading, unlike writing, leaves L2 clean, so the trial pays for no write-back of ours. The ballast is all zeros.
extern "C" __global__ void tuner_flush_l2(Chunk *ballast, u64 chunks) {
    u64 bits = 0;
    for (u64 i = thread_rank(); i < chunks; i += thread_count()) {
        const Chunk chunk = ballast[i];
        bits |= chunk.low | chunk.high;
    }
    if (bits != 0) {
        ballast->low = bits;
    }
}

// Keeps the stream busy while the host queues the plan behind it.
extern "C" __global__ void tuner_pause(u64 cycles) {
    const long long start = clock64();
    while (u64(clock64() - start) < cycles) {
    }
}

// Independent chains, so that the FP32 units never wait for a result. Each turn is 2 * CHAINS operations.
extern "C" __global__ void tuner_multiply_add(float *sink, int turns, float factor) {
    constexpr int CHAINS = 8;
    float chains[CHAINS];
    for (int i = 0; i < CHAINS; i++) {
        chains[i] = float(threadIdx.x + i);
    }

#pragma unroll 32
    for (int turn = 0; turn < turns; turn++) {
        for (float &chain : chains) {
            chain = chain * factor + 1;
        }
    }

    float total = 0;
    for (const float chain : chains) {
        total += chain;
    }
    if (total < 0) {
        *sink = total;
    }
}
