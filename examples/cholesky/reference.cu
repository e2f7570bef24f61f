// The textbook factorisation, a column at a time in one block, with its sums in double precision.
__global__ void cholesky_reference(float *a, int n) {
    for (int j = 0; j < n; j++) {
        const float *pivot_row = a + static_cast<size_t>(j) * n;
        for (int row = j + threadIdx.x; row < n; row += blockDim.x) {
            float *own = a + static_cast<size_t>(row) * n;
            double rest = own[j];
            for (int c = 0; c < j; c++) {
                rest -= static_cast<double>(own[c]) * pivot_row[c];
            }
            own[j] = static_cast<float>(row == j ? sqrt(rest) : rest);
        }
        __syncthreads();
        for (int row = j + 1 + threadIdx.x; row < n; row += blockDim.x) {
            a[static_cast<size_t>(row) * n + j] /= pivot_row[j];
        }
        __syncthreads();
    }
}
