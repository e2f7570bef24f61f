/* 16-byte accesses to global memory, for data that a kernel touches once. */
#pragma once

#include "types.cuh"

/* How long L2 should hold what passes through it. Lines that are evicted first leave the cache to the others. */
enum class Cache {
    normal,
    evict_first
};

/* Nothing may write to `source` while the kernel runs. */
template <Cache CACHE>
__device__ inline uint4 load_vector(const void *source) {
    if constexpr (CACHE == Cache::normal)
        return __ldg(static_cast<const uint4 *>(source));

    u64 policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));

    uint4 words;
    asm volatile("ld.global.nc.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "l"(source), "l"(policy));
    return words;
}

/* The compiler may split a plain assignment into four stores; it cannot split this. */
template <Cache CACHE>
__device__ inline void store_vector(void *target, uint4 words) {
    if constexpr (CACHE == Cache::normal)
        asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};"
                     :
                     : "l"(target), "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w));
    else
        __stcs(static_cast<uint4 *>(target), words);
}
