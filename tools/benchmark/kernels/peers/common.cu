#include "tools/benchmark/kernels/peers/common.cuh"

/* On an H100, other block sizes and vector counts gain less than 1% on a large input. */
constexpr int BLOCK = 256;
constexpr int READ_VECTORS = 4;

__device__ unsigned sink;

static __global__ void plain_copy(const uint4 *__restrict__ source, uint4 *__restrict__ target, size_t count) {
    const size_t index = static_cast<size_t>(blockIdx.x) * BLOCK + threadIdx.x;
    if (index < count)
        target[index] = source[index];
}

/* A store that depends on every word, and that all but never happens, keeps the loads in the program. */
static __global__ void plain_read(const uint4 *__restrict__ source, size_t count) {
    const size_t first = static_cast<size_t>(blockIdx.x) * BLOCK * READ_VECTORS + threadIdx.x;
    uint4 vectors[READ_VECTORS] = {};
    for (int i = 0; i < READ_VECTORS; i++) {
        if (first + i * BLOCK < count)
            vectors[i] = source[first + i * BLOCK];
    }

    unsigned folded = 0;
    for (const uint4 &vector : vectors)
        folded ^= vector.x ^ vector.y ^ vector.z ^ vector.w;
    if (folded == 0x9e3779b9)
        sink = folded;
}

static unsigned blocks_for(size_t count, size_t per_block) {
    return static_cast<unsigned>((count + per_block - 1) / per_block);
}

bool enqueue_copy(const peer_context *peer_context, const void *source, void *target, size_t bytes, error *err) {
    const size_t count = bytes / sizeof(uint4);
    plain_copy<<<blocks_for(count, BLOCK), BLOCK, 0, peer_context->stream>>>(static_cast<const uint4 *>(source),
                                                                             static_cast<uint4 *>(target), count);
    return succeeded(cudaGetLastError(), err);
}

bool enqueue_read(const peer_context *peer_context, const void *source, size_t bytes, error *err) {
    const size_t count = bytes / sizeof(uint4);
    plain_read<<<blocks_for(count, BLOCK * READ_VECTORS), BLOCK, 0, peer_context->stream>>>(
        static_cast<const uint4 *>(source), count);
    return succeeded(cudaGetLastError(), err);
}
