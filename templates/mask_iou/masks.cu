/*
 * The two passes over the logits. `pack` reads each once, and writes both its copy and its bit; `erase` touches only
 * the flagged masks. A block takes one strip of one mask: blockIdx.x is the strip, and blockIdx.y the mask.
 *
 * A thread packs the very pixels that it loads, with no shuffle. That scrambles a strip's bits, but in the same way in
 * every mask, so no count changes. Pixels past the end are 0. VECTORS says that every mask is aligned to 16 bytes.
 */
#include "../common/memory.cuh"
#include "chain.cuh"

constexpr float SUPPRESSED = -10.0f;

/* The first pixel of the thread's quad. A quad is four neighbours, or without VECTORS four pixels BLOCK apart. */
template <bool VECTORS, int BLOCK, int QUADS>
__device__ inline u32 quad_start(int quad) {
    return (blockIdx.x * QUADS + quad) * BLOCK * 4 + threadIdx.x * (VECTORS ? 4 : 1);
}

template <bool VECTORS, int BLOCK, Cache CACHE>
__device__ inline uint4 load_pixels(const float *mask, u32 start, u32 pixels) {
    if constexpr (VECTORS)
        return start < pixels ? load_vector<CACHE>(mask + start) : uint4{};

    const auto pixel = [&](int i) { return start + i * BLOCK < pixels ? __float_as_uint(mask[start + i * BLOCK]) : 0; };
    return {pixel(0), pixel(1), pixel(2), pixel(3)};
}

template <bool VECTORS, int BLOCK, Cache CACHE>
__device__ inline void store_pixels(float *mask, u32 start, u32 pixels, uint4 quad) {
    if constexpr (VECTORS) {
        if (start < pixels)
            store_vector<CACHE>(mask + start, quad);
    } else {
        const u32 words[] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if (start + i * BLOCK < pixels)
                mask[start + i * BLOCK] = __uint_as_float(words[i]);
        }
    }
}

__device__ inline u32 set_pixels(uint4 quad) {
    const auto is_set = [](u32 word) -> u32 { return __uint_as_float(word) > 0.0f; };
    return is_set(quad.x) | is_set(quad.y) << 1 | is_set(quad.z) << 2 | is_set(quad.w) << 3;
}

template <int QUADS>
__device__ inline void store_bits(void *bits, i64 thread, u32 packed) {
    static_assert(QUADS == 2 || QUADS == 4 || QUADS == 8, "a thread's bits must make one store");
    if constexpr (QUADS == 2)
        static_cast<u8 *>(bits)[thread] = packed;
    else if constexpr (QUADS == 4)
        static_cast<unsigned short *>(bits)[thread] = packed;
    else
        static_cast<u32 *>(bits)[thread] = packed;
}

/* Also lowers each mask's flag. Without COPIES, the scores and both targets are left alone. */
template <bool COPIES, bool VECTORS, int BLOCK, int QUADS, Cache LOADS, Cache STORES>
__global__ void __launch_bounds__(BLOCK) pack(const float *logits, const float *scores, float *logits_target,
                                              float *scores_target, void *bits, u8 *flags, u32 pixels) {
    const i64 mask = blockIdx.y;
    let_next_kernel_start();

    uint4 quads[QUADS];
#pragma unroll
    for (int i = 0; i < QUADS; i++) {
        const u32 start = quad_start<VECTORS, BLOCK, QUADS>(i);
        quads[i] = load_pixels<VECTORS, BLOCK, LOADS>(logits + mask * pixels, start, pixels);
    }

    if (blockIdx.x == 0 && threadIdx.x == 0) {
        flags[mask] = 0;
        if constexpr (COPIES)
            scores_target[mask] = scores[mask];
    }

    u32 packed = 0;
#pragma unroll
    for (int i = 0; i < QUADS; i++) {
        const u32 start = quad_start<VECTORS, BLOCK, QUADS>(i);
        packed |= set_pixels(quads[i]) << 4 * i;
        if constexpr (COPIES)
            store_pixels<VECTORS, BLOCK, STORES>(logits_target + mask * pixels, start, pixels, quads[i]);
    }
    store_bits<QUADS>(bits, (mask * gridDim.x + blockIdx.x) * BLOCK + threadIdx.x, packed);
}

template <bool VECTORS, int BLOCK, int QUADS>
__global__ void __launch_bounds__(BLOCK) erase(float *logits, const u8 *flags, u32 pixels) {
    const i64 mask = blockIdx.y;
    await_previous_kernel();
    if (!__ldcg(flags + mask))
        return;

    const u32 word = __float_as_uint(SUPPRESSED);
#pragma unroll
    for (int i = 0; i < QUADS; i++) {
        const u32 start = quad_start<VECTORS, BLOCK, QUADS>(i);
        store_pixels<VECTORS, BLOCK, Cache::normal>(logits + mask * pixels, start, pixels, {word, word, word, word});
    }
}
