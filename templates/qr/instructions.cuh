/* The PTX instructions that CUDA C++ does not offer without the toolkit's headers. */
#pragma once

#include "vectors.cuh"

namespace qr {

constexpr int WARP_SIZE = 32;
constexpr unsigned WHOLE_WARP = 0xffffffffu;

/* The block's dynamic shared memory. */
template <typename Layout>
__device__ Layout &shared_memory() {
    extern __shared__ __align__(128) unsigned char shared_bytes[];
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

/* The same value, but what depends on it is computed here. The compiler would otherwise move dozens of addresses out of
 * a loop, and spill registers to keep them. */
__device__ inline int opaque(int value) {
    asm volatile("" : "+r"(value));
    return value;
}

/* How long L2 keeps the lines that an access touches. Those that it evicts first leave room for the others. */
using CachePolicy = unsigned long long;

__device__ inline CachePolicy cache_policy(bool evict_first) {
    CachePolicy first;
    CachePolicy normal;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
    asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(normal));
    return evict_first ? first : normal;
}

/* A pointer that walks down a matrix. From a sum, the compiler would work out every row's offset ahead of the loops,
 * and spill registers to keep them. */
template <typename Element>
__device__ void move_down(Element *&pointer, int rows, int pitch) {
    asm volatile("mad.wide.s32 %0, %1, %2, %0;" : "+l"(pointer) : "r"(pitch), "r"(4 * rows));
}

/* By way of a shuffle, which tells the compiler that the lanes agree. */
__device__ inline int warp_index() {
    return __shfl_sync(WHOLE_WARP, int(threadIdx.x / WARP_SIZE), 0);
}

/* Stores under a predicate. Around a plain store the compiler puts a branch, which stops it from moving other work
 * past. */
#define QR_IF(instruction) "{\n.reg .pred wanted;\nsetp.ne.s32 wanted, %0, 0;\n@wanted " instruction "\n}"

template <int COUNT>
__device__ void store_global_if(bool wanted, float *global, Floats<COUNT> values, CachePolicy policy) {
    if constexpr (COUNT == 4)
        asm volatile(
            QR_IF("st.global.L1::no_allocate.L2::cache_hint.v4.f32 [%1], {%3, %4, %5, %6}, %2;")::"r"(int(wanted)),
            "l"(global), "l"(policy), "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3])
            : "memory");
    else if constexpr (COUNT == 2)
        asm volatile(QR_IF("st.global.L1::no_allocate.L2::cache_hint.v2.f32 [%1], {%3, %4}, %2;")::"r"(int(wanted)),
                     "l"(global), "l"(policy), "f"(values[0]), "f"(values[1])
                     : "memory");
    else
        asm volatile(QR_IF("st.global.L1::no_allocate.L2::cache_hint.f32 [%1], %3, %2;")::"r"(int(wanted)), "l"(global),
                     "l"(policy), "f"(values[0])
                     : "memory");
}

__device__ inline void store_shared_if(bool wanted, float *shared, Quad quad) {
    asm volatile(QR_IF("st.shared.v4.f32 [%1], {%2, %3, %4, %5};")::"r"(int(wanted)), "r"(shared_address(shared)),
                 "f"(quad[0]), "f"(quad[1]), "f"(quad[2]), "f"(quad[3])
                 : "memory");
}

__device__ inline void store_shared_if(bool wanted, float *shared, float value) {
    asm volatile(QR_IF("st.shared.f32 [%1], %2;")::"r"(int(wanted)), "r"(shared_address(shared)), "f"(value)
                 : "memory");
}

/* Starts to copy 4 floats from global to shared memory. */
__device__ inline void copy_async_if(bool wanted, float *shared, const float *global) {
    asm volatile(QR_IF("cp.async.cg.shared.global [%1], [%2], 16;")::"r"(int(wanted)), "r"(shared_address(shared)),
                 "l"(global)
                 : "memory");
}

/* Stores the first `count` of some neighbours if they are `wanted`. With ALIGNED, a count above 0 means all. */
template <bool ALIGNED, int COUNT>
__device__ void store_leading(bool wanted, float *target, Floats<COUNT> values, int count, CachePolicy policy) {
    if constexpr (ALIGNED) {
        store_global_if(wanted && count > 0, target, values, policy);
    } else {
#pragma unroll
        for (int index = 0; index < COUNT; index++)
            store_global_if(wanted && index < count, target + index, Floats<1>{values[index]}, policy);
    }
}

/* From shared memory. The compiler keeps these loads in their order. COUNT is 1, 2 or 4. */
template <int COUNT>
__device__ Floats<COUNT> load_in_order(const float *shared) {
    const unsigned address = shared_address(shared);
    Floats<COUNT> values;
    if constexpr (COUNT == 4)
        asm volatile("ld.volatile.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
                     : "=f"(values[0]), "=f"(values[1]), "=f"(values[2]), "=f"(values[3])
                     : "r"(address)
                     : "memory");
    else if constexpr (COUNT == 2)
        asm volatile("ld.volatile.shared.v2.f32 {%0, %1}, [%2];"
                     : "=f"(values[0]), "=f"(values[1])
                     : "r"(address)
                     : "memory");
    else
        asm volatile("ld.volatile.shared.f32 %0, [%1];" : "=f"(values[0]) : "r"(address) : "memory");
    return values;
}

/* For data that is not needed again: it stays out of L1, which is small beside a full shared memory. */
__device__ inline Quad load_once(const float *global) {
    Quad quad;
    asm volatile("ld.global.L1::no_allocate.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(quad[0]), "=f"(quad[1]), "=f"(quad[2]), "=f"(quad[3])
                 : "l"(global)
                 : "memory");
    return quad;
}

__device__ inline void store_word(float *global, unsigned word) {
    asm volatile("st.global.L1::no_allocate.b32 [%0], %1;" ::"l"(global), "r"(word) : "memory");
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

/* A target for copy_async. CUDA 13.0 encodes a copy with a policy as an illegal instruction when it finds that part of
 * the address is the same in all lanes; a shuffle to the same lane hides that. */
__device__ inline unsigned copy_target(const float *shared) {
    return __shfl_sync(WHOLE_WARP, shared_address(shared), threadIdx.x);
}

/* Starts to copy 1 or 4 floats from global to shared memory, `offset` floats beyond `first`. Unless `exists`, it reads
 * nothing and writes zeros. */
template <int FLOATS>
__device__ void copy_async(unsigned first, int offset, const float *global, bool exists, CachePolicy policy) {
    const unsigned target = first + 4 * offset;
    const int bytes = exists ? 4 * FLOATS : 0;
    if constexpr (FLOATS == 4)
        asm volatile("cp.async.cg.shared.global.L2::cache_hint.L2::128B [%0], [%1], 16, %2, %3;" ::"r"(target),
                     "l"(global), "r"(bytes), "l"(policy)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(target), "l"(global), "r"(bytes) : "memory");
}

__device__ inline void prefetch_to_l2(const float *global) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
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
