/* Checks a factorisation in FP64 by what it does to a few vectors z, in O(n^2) operations per matrix.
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
constexpr int ROWS = 8; /* Per thread. */
constexpr int MAX_WARPS = 32;

__device__ inline double random_sign(int index) {
    unsigned bits = (index + 1) * 0x9e3779b9u + blockIdx.x;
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

/* A vector is spread over the block: a thread's element `i` is that of this row. */
__device__ inline int row_of(int i) {
    return i * blockDim.x + threadIdx.x;
}

struct Reflectors {
    const float *columns; /* H transposed. */
    const float *tau;
    int n;

    __device__ void read(int j, float (&v)[ROWS]) const {
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            v[i] = row_of(i) > j && row_of(i) < n ? columns[j * n + row_of(i)] : row_of(i) == j;
    }

    /* z becomes Q^T z when `transposed`, else Q z. */
    __device__ void apply(bool transposed, double (&z)[ROWS], BlockSum &sum) const {
        const auto column = [&](int turn) { return transposed ? turn : n - 1 - turn; };
        float next[ROWS];
        read(column(0), next);

        for (int turn = 0; turn < n; turn++) {
            const double scale = tau[column(turn)];
            double v[ROWS];
            double product = 0;
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                v[i] = next[i];
                product += v[i] * z[i];
            }
            read(column(min(turn + 1, n - 1)), next);

            const double weight = scale * sum(product);
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                z[i] -= weight * v[i];
        }
    }
};

/* What the probes need to know of row and column `index` of a matrix. */
struct Line {
    double a_times_signs;
    double r_times_signs;
    double row_length;  /* The 2-norm of A's row. */
    double column_norm; /* The 1-norm of A's column. */
};

/* Blocks of 32 x 8 threads, one per matrix and tile of 32 x 32. */
__global__ void transpose(const float *h, float *columns, int n) {
    __shared__ float tile[32][33];
    const long long matrix = static_cast<long long>(blockIdx.x) * n * n;
    const int top = blockIdx.y * 32;
    const int left = blockIdx.z * 32;

    for (int i = threadIdx.y; i < 32; i += blockDim.y)
        if (top + i < n && left + threadIdx.x < n)
            tile[i][threadIdx.x] = h[matrix + (top + i) * n + left + threadIdx.x];
    __syncthreads();
    for (int j = threadIdx.y; j < 32; j += blockDim.y)
        if (left + j < n && top + threadIdx.x < n)
            columns[matrix + (left + j) * n + top + threadIdx.x] = tile[threadIdx.x][j];
}

/* Blocks of 32 x 8 threads, one warp per matrix and line. */
__global__ void summarise(const float *a, const float *h, Line *lines, int n) {
    const long long matrix = static_cast<long long>(blockIdx.x) * n * n;
    const int index = blockIdx.y * blockDim.y + threadIdx.y;
    if (index >= n)
        return;

    Line line = {};
    for (int j = threadIdx.x; j < n; j += 32) {
        const double element = a[matrix + index * n + j];
        line.a_times_signs += element * random_sign(j);
        line.r_times_signs += j >= index ? h[matrix + index * n + j] * random_sign(j) : 0;
        line.row_length += element * element;
        line.column_norm += fabsf(a[matrix + j * n + index]);
    }
    line = {warp_sum(line.a_times_signs), warp_sum(line.r_times_signs), sqrt(warp_sum(line.row_length)),
            warp_sum(line.column_norm)};
    if (threadIdx.x == 0)
        lines[static_cast<long long>(blockIdx.x) * n + index] = line;
}

__device__ inline double error_bound(Probe probe, const Line *lines, int n) {
    if (probe == orthogonality)
        return 5 * max(32, n) * EPSILON * sqrt(double(n));

    double norm = 0;
    double mean_size = 0;
    for (int index = 0; index < n; index++) {
        norm = fmax(norm, lines[index].column_norm);
        mean_size += lines[index].row_length;
    }
    return fmax(32.0, n / 5.0) * EPSILON * (probe == all_columns ? fmax(norm, mean_size) : norm);
}

/* One block per matrix and probe, with a thread for every ROWS rows, writes the probe's error over its bound. */
__global__ void __launch_bounds__(32 * MAX_WARPS)
    probe(const float *a, const float *columns, const float *tau, const Line *lines, double *residuals, int n) {
    const long long matrix = blockIdx.x;
    const Probe probe = Probe(blockIdx.y);
    const Reflectors q = {columns + matrix * n * n, tau + matrix * n, n};
    a += matrix * n * n;
    lines += matrix * n;

    double z[ROWS] = {};
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        if (const int row = row_of(i); row < n)
            z[i] = probe == all_columns   ? lines[row].a_times_signs
                   : probe == last_column ? a[row * n + n - 1]
                                          : random_sign(row);

    BlockSum sum;
    if (probe == orthogonality)
        q.apply(false, z, sum);
    q.apply(true, z, sum);

    double error = 0;
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        if (const int row = row_of(i); row < n)
            error += fabs(z[i] - (probe == all_columns   ? lines[row].r_times_signs
                                  : probe == last_column ? q.columns[(n - 1) * n + row]
                                                         : random_sign(row)));
    error = sum(error);
    if (threadIdx.x == 0)
        residuals[matrix * probe_count + probe] = error == 0 ? 0 : error / error_bound(probe, lines, n);
}

} // namespace qr::checker
