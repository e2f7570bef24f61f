/* The 1-norm of every column of A, of R - Q^T A and of Q^T Q - I, by applying the reflectors one at a time in FP64. */

constexpr int ROWS = 16; /* Per thread. */
constexpr int COLUMNS = 2;
constexpr int MAX_WARPS = 16;

/* One block per matrix and reflector, which becomes a row, with its zeros and its one. */
__global__ void write_out_reflectors(const float *h, float *reflectors, int n) {
    const long long matrix = static_cast<long long>(blockIdx.x) * n * n;
    const int j = blockIdx.y;
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        reflectors[matrix + j * n + i] = i > j ? h[matrix + i * n + j] : i == j;
}

__device__ void sum_over_block(double (&values)[COLUMNS]) {
    __shared__ double of_warps[MAX_WARPS][COLUMNS];
    __syncthreads();
    for (int c = 0; c < COLUMNS; c++) {
        for (int distance = 16; distance > 0; distance /= 2)
            values[c] += __shfl_down_sync(0xffffffffu, values[c], distance);
        if (threadIdx.x % 32 == 0)
            of_warps[threadIdx.x / 32][c] = values[c];
    }

    __syncthreads();
    for (int c = 0; c < COLUMNS; c++) {
        values[c] = 0;
        for (int warp = 0; warp < blockDim.x / 32; warp++)
            values[c] += of_warps[warp][c];
    }
}

/* A block's columns of an n x n matrix. Elements beyond it are zero. */
struct Columns {
    int n;
    double elements[ROWS][COLUMNS] = {};

    __device__ static int row(int i) {
        return i * blockDim.x + threadIdx.x;
    }

    __device__ static int column(int c) {
        return blockIdx.x * COLUMNS + c;
    }

    /* Adds term(row, column) to each element. */
    template <typename Term>
    __device__ void add(Term term) {
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            for (int c = 0; c < COLUMNS; c++)
                if (row(i) < n && column(c) < n)
                    elements[i][c] += term(row(i), column(c));
    }

    __device__ void reflect(const float *reflector, double tau) {
        float v[ROWS];
        double products[COLUMNS] = {};
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            v[i] = row(i) < n ? reflector[row(i)] : 0;
            for (int c = 0; c < COLUMNS; c++)
                products[c] += v[i] * elements[i][c];
        }
        sum_over_block(products);

#pragma unroll
        for (int i = 0; i < ROWS; i++)
            for (int c = 0; c < COLUMNS; c++)
                elements[i][c] -= tau * products[c] * v[i];
    }

    /* Each column has three norms side by side. */
    __device__ void write_norms(double *norms) const {
        double sums[COLUMNS] = {};
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            for (int c = 0; c < COLUMNS; c++)
                sums[c] += fabs(elements[i][c]);
        sum_over_block(sums);

        for (int c = 0; c < COLUMNS; c++)
            if (threadIdx.x == 0 && column(c) < n)
                norms[3 * column(c)] = sums[c];
    }
};

/* One block per COLUMNS columns and matrix. */
__global__ void __launch_bounds__(32 * MAX_WARPS)
    measure_columns(const float *a, const float *h, const float *tau, const float *reflectors, double *norms, int n) {
    const long long matrix = blockIdx.y;
    a += matrix * n * n;
    h += matrix * n * n;
    tau += matrix * n;
    reflectors += matrix * n * n;
    norms += matrix * n * 3;

    Columns residual = {n};
    residual.add([&](int i, int j) { return a[i * n + j]; });
    residual.write_norms(norms);
    for (int k = 0; k < n; k++)
        residual.reflect(reflectors + k * n, tau[k]);
    residual.add([&](int i, int j) { return i <= j ? -h[i * n + j] : 0; });
    residual.write_norms(norms + 1);

    Columns gram = {n};
    gram.add([](int i, int j) { return i == j ? 1 : 0; });
    for (int k = n - 1; k >= 0; k--)
        gram.reflect(reflectors + k * n, tau[k]);
    for (int k = 0; k < n; k++)
        gram.reflect(reflectors + k * n, tau[k]);
    gram.add([](int i, int j) { return i == j ? -1 : 0; });
    gram.write_norms(norms + 2);
}
