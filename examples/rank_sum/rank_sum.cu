/* Adds the ranks' vectors, once they lie one after the other on this GPU. */
template <typename Accumulator>
__global__ void add_rows(const float *rows, float *sum, long long n, int world) {
    const long long i = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i >= n)
        return;

    Accumulator total = 0;
    for (int rank = 0; rank < world; rank++)
        total += rows[rank * n + i];
    sum[i] = static_cast<float>(total);
}
