/* The tensor cores' FP16 instructions: mma.sync for one warp on any GPU, wgmma for four warps on Hopper.
 *
 * Both add A B to D in FP32, with 16 rows of A and D per warp in registers. Of each 8 columns of A or D, lane 4 g + t
 * holds (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1). A has 16 columns. B lies in memory as cores of 8 x 8
 * halves, 128 bytes each. The 16 bytes of a core's line run along the sum, or across it when B is CROSSED. */
#pragma once

#include "instructions.cuh"

namespace qr {

/* D is 16 x 8. */
__device__ inline void warp_multiply(Quad &d, const unsigned (&a)[4], const unsigned (&b)[2]) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

/* Loads four cores from shared memory as two operands B. Lane 8 c + l names line l of core c. */
template <bool CROSSED>
__device__ void load_cores(unsigned (&first)[2], unsigned (&second)[2], const float *line) {
    if constexpr (CROSSED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(first[0]), "=r"(first[1]), "=r"(second[0]), "=r"(second[1])
                     : "r"(shared_address(line))
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(first[0]), "=r"(first[1]), "=r"(second[0]), "=r"(second[1])
                     : "r"(shared_address(line))
                     : "memory");
}

#define QR_FOUR(d, at) "+f"(d[at]), "+f"(d[at + 1]), "+f"(d[at + 2]), "+f"(d[at + 3])
#define QR_SIXTEEN(d, at) QR_FOUR(d, at), QR_FOUR(d, at + 4), QR_FOUR(d, at + 8), QR_FOUR(d, at + 12)

/* Starts a product whose D is 64 x N. B's first core is `offset` floats beyond `b`, and the others follow ALONG floats
 * apart in the direction of the sum and ACROSS floats apart in the other. */
template <int N, bool CROSSED, int ALONG, int ACROSS>
__device__ void warpgroup_multiply(float *d, const unsigned (&a)[4], const float *b, int offset, bool accumulate) {
    const unsigned start = shared_address(b) % (1 << 18) / 16 + (ALONG / 4 << 16);
    const unsigned long long descriptor = static_cast<unsigned long long>(ACROSS / 4) << 32 | (start + offset / 4);

    static_assert(N == 32 || N == 64 || N == 128);
    if constexpr (N == 32)
        asm volatile("{\n"
                     ".reg .pred accumulate;\n"
                     "setp.ne.s32 accumulate, %21, 0;\n"
                     "wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16 "
                     "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}, "
                     "{%16, %17, %18, %19}, %20, accumulate, 1, 1, %22;\n"
                     "}"
                     : QR_SIXTEEN(d, 0)
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor), "r"(int(accumulate)),
                       "n"(int(CROSSED))
                     : "memory");
    else if constexpr (N == 64)
        asm volatile("{\n"
                     ".reg .pred accumulate;\n"
                     "setp.ne.s32 accumulate, %37, 0;\n"
                     "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 "
                     "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
                     "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "
                     "{%32, %33, %34, %35}, %36, accumulate, 1, 1, %38;\n"
                     "}"
                     : QR_SIXTEEN(d, 0), QR_SIXTEEN(d, 16)
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor), "r"(int(accumulate)),
                       "n"(int(CROSSED))
                     : "memory");
    else
        asm volatile("{\n"
                     ".reg .pred accumulate;\n"
                     "setp.ne.s32 accumulate, %69, 0;\n"
                     "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
                     "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
                     "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
                     "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
                     "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
                     "{%64, %65, %66, %67}, %68, accumulate, 1, 1, %70;\n"
                     "}"
                     : QR_SIXTEEN(d, 0), QR_SIXTEEN(d, 16), QR_SIXTEEN(d, 32), QR_SIXTEEN(d, 48)
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor), "r"(int(accumulate)),
                       "n"(int(CROSSED))
                     : "memory");
}

#undef QR_SIXTEEN
#undef QR_FOUR

__device__ inline void warpgroup_begin() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void warpgroup_commit() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* Waits for the products that have been committed, and keeps the compiler from using their results any earlier. */
template <int COUNT>
__device__ void warpgroup_finish(Floats<COUNT> &results) {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
    for (float &result : results.at)
        asm volatile("" : "+f"(result)::"memory");
}

/* Keeps the compiler from putting off the computation of an operand until products are under way. */
__device__ inline void pin(unsigned &operand) {
    asm volatile("" : "+r"(operand)::"memory");
}

} // namespace qr
