/* The PTX instructions that CUDA C++ does not offer without the toolkit's headers. */
#pragma once

#include "vectors.cuh"

namespace qr {

constexpr int WARP_SIZE = 32;
constexpr unsigned WHOLE_WARP = 0xffffffffu;

/* The block's dynamic shared memory. The tensor cores' swizzled layout needs this alignment. */
template <typename Layout>
__device__ Layout &shared_memory() {
    extern __shared__ __align__(1024) unsigned char shared_bytes[];
    return *reinterpret_cast<Layout *>(shared_bytes);
}

__device__ inline unsigned shared_address(const void *pointer) {
    return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/* Within one unit in the last place, like the reciprocal, and without the branch that exact rounding takes. */
__device__ inline float fast_square_root(float value) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

__device__ inline float fast_reciprocal(float value) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

/* `condition ? yes : no`, which next to a shuffle the compiler would turn into a divergent branch. */
__device__ inline float select(bool condition, float yes, float no) {
    asm("{\n"
        ".reg .pred condition;\n"
        "setp.ne.s32 condition, %1, 0;\n"
        "selp.f32 %0, %2, %0, condition;\n"
        "}"
        : "+f"(no)
        : "r"(int(condition)), "f"(yes));
    return no;
}

/* Rounds to nearest. */
__device__ inline unsigned pack_fp16(float first, float second) {
    unsigned packed;
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(packed) : "f"(first), "f"(second));
    return packed;
}

__device__ inline Floats<2> unpack_fp16(unsigned packed) {
    Floats<2> pair;
    asm("{\n"
        ".reg .f16 first, second;\n"
        "mov.b32 {first, second}, %2;\n"
        "cvt.f32.f16 %0, first;\n"
        "cvt.f32.f16 %1, second;\n"
        "}"
        : "=f"(pair[0]), "=f"(pair[1])
        : "r"(packed));
    return pair;
}

/* A kernel that is launched early must call this before it touches global memory. */
__device__ inline void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* Lets an early launch take its place on the GPU, and get through its preamble, while this kernel ends. */
__device__ inline void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* Starts to copy 1 or 4 floats from global to shared memory. Unless `exists`, it reads nothing and writes zeros. */
template <int FLOATS>
__device__ void copy_async(float *shared, const float *global, bool exists) {
    const unsigned target = shared_address(shared);
    const int bytes = exists ? 4 * FLOATS : 0;
    if constexpr (FLOATS == 4)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(global), "r"(bytes) : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(target), "l"(global), "r"(bytes) : "memory");
}

__device__ inline void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

/* Waits until only the PENDING latest commits of this thread are still under way. */
template <int PENDING>
__device__ void await_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

} // namespace qr
