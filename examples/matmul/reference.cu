// One thread for each element of C, summing in double precision.
__global__ void matmul_reference(const float *a, const float *b, float *c, int m, int n, int k) {
    const long long index = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
    const long long row = index / n;
    const long long column = index % n;
    if (row >= m) {
        return;
    }

    double sum = 0;
    for (long long i = 0; i < k; i++) {
        sum += static_cast<double>(a[row * k + i]) * b[i * n + column];
    }
    c[index] = static_cast<float>(sum);
}
