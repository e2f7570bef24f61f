/* The prefix sums in FP64, in three passes over chunks that one thread each walks from left to right. */
#include "../common/types.cuh"

__device__ i64 own_chunk() {
    return static_cast<i64>(blockIdx.x) * blockDim.x + threadIdx.x;
}

__global__ void sum_chunks(const float *x, i64 n, i64 chunk_size, double *chunk_sums) {
    const i64 start = own_chunk() * chunk_size;
    if (start >= n)
        return;

    double sum = 0;
    for (i64 i = start; i < min(start + chunk_size, n); i++)
        sum += x[i];
    chunk_sums[own_chunk()] = sum;
}

/* One thread replaces each chunk's sum by the sum of the chunks before it. */
__global__ void offset_chunks(double *chunk_sums, i64 chunk_count) {
    double before = 0;
    for (i64 chunk = 0; chunk < chunk_count; chunk++) {
        const double sum = chunk_sums[chunk];
        chunk_sums[chunk] = before;
        before += sum;
    }
}

/* Also raises `magnitude`, which starts at zero, to the largest magnitude of a prefix. */
__global__ void scan_chunks(const float *x, float *y, i64 n, i64 chunk_size, const double *offsets, double *magnitude) {
    const i64 start = own_chunk() * chunk_size;
    if (start >= n)
        return;

    double prefix = offsets[own_chunk()];
    double largest = 0;
    for (i64 i = start; i < min(start + chunk_size, n); i++) {
        prefix += x[i];
        largest = fmax(largest, fabs(prefix));
        y[i] = static_cast<float>(prefix);
    }

    /* Doubles that are not negative order as their bits do. */
    atomicMax(reinterpret_cast<i64 *>(magnitude), __double_as_longlong(largest));
}
