/* The 1-norm of every column of A and of the residuals, in FP64. The grid's second extent counts the matrices. */

constexpr int COLUMNS = 2;
constexpr int MAX_WARPS = 16;

/* Of one column. A norm that a kernel does not measure is 0. */
struct Norms {
    double input;
    double r_residual; /* R - Q^T A */
    double a_residual; /* A - Q R */
    double orthogonality;
};

/* One block per matrix and reflector, which becomes a row, with its zeros and its one. */
__global__ void write_out_reflectors(const float *h, float *rows, int m, int n) {
    const long long matrix = blockIdx.x;
    const int j = blockIdx.y;
    for (int i = threadIdx.x; i < m; i += blockDim.x)
        rows[(matrix * gridDim.y + j) * m + i] = i > j ? h[(matrix * m + i) * n + j] : i == j;
}

template <int COUNT>
__device__ void sum_over_block(double (&values)[COUNT]) {
    __shared__ double of_warps[MAX_WARPS][COUNT];
    __syncthreads();
    for (int c = 0; c < COUNT; c++) {
        for (int distance = 16; distance > 0; distance /= 2)
            values[c] += __shfl_down_sync(0xffffffffu, values[c], distance);
        if (threadIdx.x % 32 == 0)
            of_warps[threadIdx.x / 32][c] = values[c];
    }

    __syncthreads();
    for (int c = 0; c < COUNT; c++) {
        values[c] = 0;
        for (int warp = 0; warp < blockDim.x / 32; warp++)
            values[c] += of_warps[warp][c];
    }
}

/* A block's columns of an m x n matrix, ROWS rows per thread. Elements beyond it are zero. */
template <int ROWS>
struct Columns {
    int m;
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
#pragma unroll 16
        for (int i = 0; i < ROWS; i++)
            for (int c = 0; c < COLUMNS; c++)
                if (row(i) < m && column(c) < n)
                    elements[i][c] += term(row(i), column(c));
    }

    __device__ void reflect(const float *reflector, double tau) {
        float v[ROWS];
        double products[COLUMNS] = {};
#pragma unroll 16
        for (int i = 0; i < ROWS; i++) {
            v[i] = row(i) < m ? reflector[row(i)] : 0;
            for (int c = 0; c < COLUMNS; c++)
                products[c] += v[i] * elements[i][c];
        }
        sum_over_block(products);

#pragma unroll 16
        for (int i = 0; i < ROWS; i++)
            for (int c = 0; c < COLUMNS; c++)
                elements[i][c] -= tau * products[c] * v[i];
    }

    __device__ void write_norms(Norms *norms, double Norms::*which) const {
        double sums[COLUMNS] = {};
#pragma unroll 16
        for (int i = 0; i < ROWS; i++)
            for (int c = 0; c < COLUMNS; c++)
                sums[c] += fabs(elements[i][c]);
        sum_over_block(sums);

        for (int c = 0; c < COLUMNS; c++)
            if (threadIdx.x == 0 && column(c) < n)
                norms[column(c)].*which = sums[c];
    }
};

/* By applying the reflectors one at a time. One block per COLUMNS columns. */
template <int ROWS>
__global__ void __launch_bounds__(32 * MAX_WARPS)
    measure_factors(const float *a, const float *h, const float *tau, const float *rows, Norms *norms, int m, int n) {
    const long long matrix = blockIdx.y;
    const int count = min(m, n);
    a += matrix * m * n;
    h += matrix * m * n;
    tau += matrix * count;
    rows += matrix * count * m;
    norms += matrix * n;

    /* Later reflectors do nothing to these columns of R, or of the identity. */
    const int acting = min(count, (blockIdx.x + 1) * COLUMNS);
    const auto times_q = [&](Columns<ROWS> &columns) {
        for (int k = acting - 1; k >= 0; k--)
            columns.reflect(rows + k * m, tau[k]);
    };
    const auto times_q_transposed = [&](Columns<ROWS> &columns) {
        for (int k = 0; k < count; k++)
            columns.reflect(rows + k * m, tau[k]);
    };

    Columns<ROWS> columns = {m, n};
    columns.add([&](int i, int j) { return a[i * n + j]; });
    columns.write_norms(norms, &Norms::input);
    times_q_transposed(columns);
    columns.add([&](int i, int j) { return i <= j ? -h[i * n + j] : 0; });
    columns.write_norms(norms, &Norms::r_residual);

    columns = {m, n};
    columns.add([&](int i, int j) { return i <= j ? h[i * n + j] : 0; });
    times_q(columns);
    columns.add([&](int i, int j) { return -a[i * n + j]; });
    columns.write_norms(norms, &Norms::a_residual);

    columns = {m, n};
    columns.add([](int i, int j) { return i == j ? 1 : 0; });
    times_q(columns);
    times_q_transposed(columns);
    columns.add([](int i, int j) { return i == j ? -1 : 0; });
    columns.write_norms(norms, &Norms::orthogonality);
}

__device__ void write_sums(Norms own, Norms *norms) {
    double sums[] = {own.input, own.r_residual, own.a_residual, own.orthogonality};
    sum_over_block(sums);
    if (threadIdx.x == 0)
        norms[blockIdx.y * gridDim.x + blockIdx.x] = {sums[0], sums[1], sums[2], sums[3]};
}

/* By plain products with a Q of `q_columns` columns. One block per column. */
__global__ void measure_q(const float *a, const float *h, const float *q, Norms *norms, int m, int n, int q_columns) {
    const long long matrix = blockIdx.y;
    const int j = blockIdx.x;
    a += matrix * m * n;
    h += matrix * m * n;
    q += matrix * m * q_columns;

    Norms own = {};
    for (int i = threadIdx.x; i < m && j < n; i += blockDim.x) {
        double element = a[i * n + j];
        own.input += fabs(element);
        for (int k = 0; k <= j && k < q_columns; k++)
            element -= double(q[i * q_columns + k]) * h[k * n + j];
        own.a_residual += fabs(element);
    }
    for (int k = threadIdx.x; k < q_columns && j < q_columns; k += blockDim.x) {
        double element = k == j;
        for (int i = 0; i < m; i++)
            element -= double(q[i * q_columns + k]) * q[i * q_columns + j];
        own.orthogonality += fabs(element);
    }
    write_sums(own, norms);
}

/* `product` should be R, and `restored` A. One block per column. */
__global__ void measure_products(const float *a, const float *h, const float *product, const float *restored,
                                 Norms *norms, int m, int n) {
    const int j = blockIdx.x;
    Norms own = {};
    for (int i = threadIdx.x; i < m; i += blockDim.x) {
        const long long place = (static_cast<long long>(blockIdx.y) * m + i) * n + j;
        own.input += fabs(a[place]);
        own.r_residual += fabs(double(product[place]) - (i <= j ? h[place] : 0));
        own.a_residual += fabs(double(restored[place]) - a[place]);
    }
    write_sums(own, norms);
}
