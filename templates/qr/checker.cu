/* Checks a factorisation, or a product with Q, in FP64 by what it does to a few vectors z, in O(m n) operations per
 * matrix.
 *
 * The contract bounds the 1-norms of R - Q^T A and Q^T Q - I. For a unit vector z, a probe is that very bound on one
 * column. A vector of random signs takes in every column at once, and is held to the same bound in the mean: its error
 * is compared with the size that A z has on average. */

namespace qr::checker {

enum Probe {
    all_columns,
    last_column, /* Which the most updates have touched. */
    orthogonality,
    probe_count
};

constexpr double EPSILON = 0x1p-23;
constexpr int MAX_WARPS = 32;

/* The bounds grow with the size, but here only so far: at millions of rows they would let a missing row pass. */
__device__ inline double size_for_bounds(int m, int n) {
    return min(max(m, n), 8192);
}

__device__ inline double residual_bound(int m, int n) {
    return fmax(32.0, size_for_bounds(m, n) / 5) * EPSILON;
}

__device__ inline double random_sign(int index, long long matrix) {
    unsigned bits = (index + 1) * 0x9e3779b9u + unsigned(matrix);
    bits = (bits ^ bits >> 15) * 0x85ebca6bu;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
    return bits >> 31 ? -1 : 1;
}

__device__ inline double warp_sum(double value) {
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffffu, value, distance);
    return value;
}

/* A sum over the block with one barrier: successive sums use two buffers in turn. */
class BlockSum {
  public:
    __device__ double operator()(double value) {
        __shared__ double of_warps[2][MAX_WARPS];
        const int lane = threadIdx.x % 32;
        turn ^= 1;

        value = warp_sum(value);
        if (lane == 0)
            of_warps[turn][threadIdx.x / 32] = value;
        __syncthreads();
        return warp_sum(lane < blockDim.x / 32 ? of_warps[turn][lane] : 0);
    }

  private:
    int turn = 0;
};

/* A thread keeps to the same rows of a vector throughout, so they need no barrier. */
template <typename Visitor>
__device__ void for_own_rows(int m, Visitor visit) {
    for (int row = threadIdx.x; row < m; row += blockDim.x)
        visit(row);
}

struct Reflectors {
    const float *columns; /* H transposed. */
    const float *tau;
    int m;
    int count;

    __device__ Reflectors(const float *columns, const float *tau, long long matrix, int m, int n)
        : columns(columns + matrix * m * n), tau(tau + matrix * min(m, n)), m(m), count(min(m, n)) {
    }

    /* z becomes Q^T z when `transposed`, else Q z. */
    __device__ void apply(bool transposed, double *z, BlockSum &sum) const {
        for (int turn = 0; turn < count; turn++) {
            const int j = transposed ? turn : count - 1 - turn;
            const float *column = columns + static_cast<long long>(j) * m;
            const auto v = [&](int row) -> double { return row > j ? column[row] : row == j; };

            double product = 0;
            for_own_rows(m, [&](int row) { product += v(row) * z[row]; });
            const double weight = tau[j] * sum(product);
            for_own_rows(m, [&](int row) { z[row] -= weight * v(row); });
        }
    }
};

/* Blocks of 32 x 8 threads; the grid is (matrix and 32 rows, 32 columns). */
__global__ void transpose(const float *h, float *columns, int m, int n) {
    __shared__ float tile[32][33];
    const int tiles = (m + 31) / 32;
    const long long origin = static_cast<long long>(blockIdx.x / tiles) * m * n;
    const long long top = blockIdx.x % tiles * 32;
    const long long left = blockIdx.y * 32;

    for (int i = threadIdx.y; i < 32; i += blockDim.y)
        if (top + i < m && left + threadIdx.x < n)
            tile[i][threadIdx.x] = h[origin + (top + i) * n + left + threadIdx.x];
    __syncthreads();
    for (int j = threadIdx.y; j < 32; j += blockDim.y)
        if (left + j < n && top + threadIdx.x < m)
            columns[origin + (left + j) * m + top + threadIdx.x] = tile[threadIdx.x][j];
}

/* What the probes need to know of a row. */
struct Row {
    double times_signs;
    double length;
};

/* Blocks of 32 x 8 threads, and a warp for each of the `count` rows of the batch. `upper` leaves out what is below the
 * diagonal. */
__global__ void summarise_rows(const float *matrices, Row *rows, long long count, int m, int n, bool upper) {
    const long long index = static_cast<long long>(blockIdx.x) * blockDim.y + threadIdx.y;
    if (index >= count)
        return;

    Row row = {};
    for (int j = (upper ? index % m : 0) + threadIdx.x; j < n; j += 32) {
        const double element = matrices[index * n + j];
        row.times_signs += element * random_sign(j, index / m);
        row.length += element * element;
    }
    row = {warp_sum(row.times_signs), sqrt(warp_sum(row.length))};
    if (threadIdx.x == 0)
        rows[index] = row;
}

/* The 1-norms. Blocks of 32 x 32 threads; the grid is (matrix, 32 columns). */
__global__ void measure_columns(const float *a, double *norms, int m, int n) {
    __shared__ double parts[32][33];
    const long long matrix = blockIdx.x;
    const int left = blockIdx.y * 32;

    double part = 0;
    for (int i = threadIdx.y; i < m && left + threadIdx.x < n; i += 32)
        part += fabsf(a[(matrix * m + i) * n + left + threadIdx.x]);
    parts[threadIdx.x][threadIdx.y] = part;
    __syncthreads();

    const double norm = warp_sum(parts[threadIdx.y][threadIdx.x]);
    if (threadIdx.x == 0 && left + threadIdx.y < n)
        norms[matrix * n + left + threadIdx.y] = norm;
}

__device__ inline double mean_size(const Row *rows, int m, BlockSum &sum) {
    double size = 0;
    for_own_rows(m, [&](int row) { size += rows[row].length; });
    return sum(size);
}

/* One block per matrix and probe writes the probe's error over its bound. Each has m elements of `vectors`. */
__global__ void __launch_bounds__(32 * MAX_WARPS)
    probe_factorisation(const float *a, const float *columns, const float *tau, const Row *a_rows, const Row *r_rows,
                        const double *norms, double *vectors, double *residuals, int m, int n) {
    const long long matrix = blockIdx.x;
    const Probe probe = Probe(blockIdx.y);
    const Reflectors q(columns, tau, matrix, m, n);
    double *z = vectors + (matrix * probe_count + probe) * m;
    BlockSum sum;

    for_own_rows(m, [&](int row) {
        z[row] = probe == all_columns   ? a_rows[matrix * m + row].times_signs
                 : probe == last_column ? a[(matrix * m + row) * n + n - 1]
                                        : random_sign(row, matrix);
    });
    if (probe == orthogonality)
        q.apply(false, z, sum);
    q.apply(true, z, sum);

    double error = 0;
    for_own_rows(m, [&](int row) {
        error += fabs(z[row] - (probe == all_columns   ? r_rows[matrix * m + row].times_signs
                                : probe == last_column ? (row < n ? q.columns[(n - 1ll) * m + row] : 0)
                                                       : random_sign(row, matrix)));
    });
    error = sum(error);

    double size = probe == all_columns ? mean_size(a_rows + matrix * m, m, sum) : 0;
    if (threadIdx.x > 0)
        return;
    for (int j = 0; j < n; j++)
        size = fmax(size, norms[matrix * n + j]);
    const double bound = probe == orthogonality ? 5 * fmax(32.0, size_for_bounds(m, n)) * EPSILON * sqrt(double(m))
                                                : residual_bound(m, n) * size;
    residuals[matrix * probe_count + probe] = error == 0 ? 0 : error / bound;
}

/* One block per matrix checks that `result` is Q, or Q^T, times the matrix of `operand`. With `identity_columns` above
 * 0, that matrix is instead so many columns of the identity. */
__global__ void __launch_bounds__(32 * MAX_WARPS)
    probe_product(const float *columns, const float *tau, const Row *operand, int identity_columns, const Row *result,
                  double *vectors, double *residuals, int m, int n, bool transposed) {
    const long long matrix = blockIdx.x;
    double *z = vectors + matrix * m;
    result += matrix * m;
    BlockSum sum;

    for_own_rows(m, [&](int row) {
        z[row] = identity_columns == 0    ? operand[matrix * m + row].times_signs
                 : row < identity_columns ? random_sign(row, matrix)
                                          : 0;
    });
    Reflectors(columns, tau, matrix, m, n).apply(transposed, z, sum);

    double error = 0;
    for_own_rows(m, [&](int row) { error += fabs(z[row] - result[row].times_signs); });
    error = sum(error);

    const double bound = residual_bound(m, n) * mean_size(result, m, sum);
    if (threadIdx.x == 0)
        residuals[matrix] = error == 0 ? 0 : error / bound;
}

} // namespace qr::checker
