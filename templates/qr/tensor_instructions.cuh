/* The tensor cores' FP16 instructions: mma.sync for one warp on any GPU, wgmma for four warps on Hopper.
 *
 * Both add A B^T to D in FP32, with 16 rows of A and D per warp in registers, and B in shared memory. Of each 8 columns
 * of A or D, lane 4 g + t holds (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1). A has 16 columns. B has rows of
 * 128 bytes, in which the 16 bytes number q of row r lie at place q ^ (r % 8). */
#pragma once

#include "instructions.cuh"

namespace qr {

using Fragment = unsigned[4];

/* D is 16 x 8. `b` is this lane's 16 bytes of B: lanes 0 to 7 name the first of each row, lanes 8 to 15 the second. */
__device__ inline void warp_multiply(float *d, const Fragment &a, const float *b) {
    asm volatile("{\n"
                 ".reg .b32 b0, b1;\n"
                 "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {b0, b1}, [%8];\n"
                 "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {b0, b1}, "
                 "{%0, %1, %2, %3};\n"
                 "}"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(shared_address(b))
                 : "memory");
}

#define QR_FOUR(d, at) "+f"(d[at]), "+f"(d[at + 1]), "+f"(d[at + 2]), "+f"(d[at + 3])
#define QR_SIXTEEN(d, at) QR_FOUR(d, at), QR_FOUR(d, at + 4), QR_FOUR(d, at + 8), QR_FOUR(d, at + 12)

/* Starts a product whose D is 64 x N. `b` is where its 32 bytes of B's first row would be without the swizzle. */
template <int N, bool ACCUMULATE>
__device__ void warpgroup_multiply(float *d, const Fragment &a, const float *b) {
    constexpr unsigned long long SWIZZLED_ROWS_OF_128_BYTES = 1ull << 62 | (1024ull / 16) << 32 | 1ull << 16;
    const unsigned long long descriptor = SWIZZLED_ROWS_OF_128_BYTES | shared_address(b) % (1 << 18) / 16;

    static_assert(N == 32 || N == 64);
    if constexpr (N == 32)
        asm volatile("wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16 "
                     "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}, "
                     "{%16, %17, %18, %19}, %20, %21, 1, 1, 0;"
                     : QR_SIXTEEN(d, 0)
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor), "n"(int(ACCUMULATE))
                     : "memory");
    else
        asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 "
                     "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
                     "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "
                     "{%32, %33, %34, %35}, %36, %37, 1, 1, 0;"
                     : QR_SIXTEEN(d, 0), QR_SIXTEEN(d, 16)
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor), "n"(int(ACCUMULATE))
                     : "memory");
}

#undef QR_SIXTEEN
#undef QR_FOUR

/* Shows wgmma what this thread has written to shared memory, once a barrier has followed. */
__device__ inline void warpgroup_publish() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ inline void warpgroup_begin() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

/* Waits for the products that have been started, and keeps the compiler from using their results any earlier. */
template <int COUNT>
__device__ void warpgroup_finish(Floats<COUNT> &results) {
    asm volatile("wgmma.commit_group.sync.aligned;\n"
                 "wgmma.wait_group.sync.aligned 0;" ::
                     : "memory");
#pragma unroll
    for (float &result : results.at)
        asm volatile("" : "+f"(result)::"memory");
}

/* Keeps the compiler from putting off the computation of an operand until products are under way. */
__device__ inline void pin(unsigned &operand) {
    asm volatile("" : "+r"(operand)::"memory");
}

} // namespace qr
