/* Vectors of two or four 32-bit words, and reading one from any address. */
#pragma once

#include "../common/memory.cuh"

template <int WORDS, Cache CACHE>
__device__ inline void load_words(const void *source, u32 *words) {
    if constexpr (WORDS == 4) {
        const uint4 vector = load_vector<CACHE>(source);
        memcpy(words, &vector, sizeof vector);
    } else {
        const uint2 *pair = static_cast<const uint2 *>(source);
        const uint2 vector = CACHE == Cache::normal ? __ldg(pair) : __ldcs(pair);
        memcpy(words, &vector, sizeof vector);
    }
}

template <int WORDS, Cache CACHE>
__device__ inline void store_words(void *target, const u32 *words) {
    if constexpr (WORDS == 4)
        store_vector<CACHE>(target, {words[0], words[1], words[2], words[3]});
    else if constexpr (CACHE == Cache::normal)
        asm volatile("st.global.v2.u32 [%0], {%1, %2};" : : "l"(target), "r"(words[0]), "r"(words[1]));
    else
        __stcs(static_cast<uint2 *>(target), {words[0], words[1]});
}

/* A vector of input. A SKEWED one may lie at any address, and is cut out of two aligned ones. The second is the next
 * lane's first, so L1 serves it. Cutting waits for the data, so a thread leaves it until after all its loads. */
template <int WORDS, bool SKEWED>
struct Window {
    static constexpr int BYTES = 4 * WORDS;

    u32 words[2 * WORDS];
    u32 skew;

    template <Cache LOADS>
    __device__ void load(const void *source) {
        skew = SKEWED ? reinterpret_cast<u64>(source) % BYTES : 0;
        const u8 *aligned = static_cast<const u8 *>(source) - skew;
        load_words<WORDS, LOADS>(aligned, words);
        if constexpr (SKEWED)
            load_words<WORDS, LOADS>(aligned + BYTES, words + WORDS);
    }

    /* Shifts by whole words, one bit of the skew at a time, and then by the bytes that remain. */
    __device__ void cut(u32 *result) {
        if constexpr (SKEWED) {
#pragma unroll
            for (int step = WORDS / 2; step > 0; step /= 2) {
#pragma unroll
                for (int i = 0; i < WORDS + step; i++)
                    words[i] = skew & (4 * step) ? words[i + step] : words[i];
            }
        }
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            result[i] = SKEWED ? __funnelshift_r(words[i], words[i + 1], skew * 8) : words[i];
    }
};
