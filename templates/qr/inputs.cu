/* Turns a batch of Gaussian matrices into a mixture of the kinds that are hard for a QR factorisation, or into
 * reflectors. */

namespace qr {

/* The hardest come first, because a small batch does not get to the end. */
enum class Kind {
    banded,
    scaled_rows,
    common_vector,
    repeated_columns,
    tiny_columns,
    zero_columns,
    columns_to_1e_4,
    triangular,
    diagonal,
    zero,
    columns_to_1e_2,
    columns_to_1e_1,
    constant,
    minute,
    huge,
    count
};

/* `row` is a row of Gaussian numbers. An element depends on no other but those that its kind leaves unchanged. */
__device__ inline float element_of(Kind kind, const float *row, int i, int j, int m, int n) {
    constexpr float EPSILON = 0x1p-23f;
    const int last_quarter = n - n / 4;
    const float step = 1.0f / max(n - 1, 1);

    switch (kind) {
    case Kind::banded:
        return abs(i - j) <= max(2, min(32, n / 32)) ? row[j] : 0;
    case Kind::scaled_rows:
        return row[j] * exp10f(-4.0f * i / max(m - 1, 1));
    case Kind::common_vector:
        return j == 0 ? row[0] : row[0] + 1e-4f * row[j];
    case Kind::repeated_columns:
        return j < last_quarter ? row[j] : row[j - last_quarter] + 1e-5f * row[j];
    case Kind::tiny_columns:
        return j < n / 2 ? row[j] : row[j] * 4 * EPSILON;
    case Kind::zero_columns:
        return j < last_quarter ? row[j] : 0;
    case Kind::columns_to_1e_4:
        return row[j] * exp10f(-4 * j * step);
    case Kind::columns_to_1e_2:
        return row[j] * exp10f(-2 * j * step);
    case Kind::columns_to_1e_1:
        return row[j] * exp10f(-1 * j * step);
    case Kind::triangular:
        return i <= j ? row[j] : 0;
    case Kind::diagonal:
        return i == j ? row[j] : 0;
    case Kind::constant:
        return 1;
    case Kind::minute:
        return row[j] * 1e-25f;
    case Kind::huge:
        return row[j] * 1e25f;
    default:
        return 0;
    }
}

/* One block per row. The matrices take the kinds in turn, from number `first_kind` on. */
__global__ void mix_kinds(float *a, int m, int n, int first_kind) {
    const int i = blockIdx.x % m;
    const Kind kind = Kind((first_kind + blockIdx.x / m) % int(Kind::count));
    float *row = a + static_cast<long long>(blockIdx.x) * n;

    for (int j = threadIdx.x; j < n; j += blockDim.x) {
        const float element = element_of(kind, row, i, j, m, n);
        if (element != row[j])
            row[j] = element;
    }
}

/* Turns Gaussian columns into reflectors with tails no longer than `longest`, which is 1 for geqrf's, and the tau that
 * makes each orthogonal. A tail has at most `band` elements, and every 13th column is left alone, with tau 0. Blocks of
 * 32 x 32 threads; the grid is (matrix, 32 reflectors). */
__global__ void make_reflectors(float *h, float *tau, int m, int n, int band, float longest) {
    __shared__ double squares[32][32];
    const int reflectors = min(m, n);
    const int j = blockIdx.y * 32 + threadIdx.x;
    const long long first = j < reflectors ? j + 1 + threadIdx.y : m;
    float *column = h + static_cast<long long>(blockIdx.x) * m * n + j;

    const auto tail_square = [&](float factor) {
        double sum = 0;
        for (long long i = first; i < m; i += 32) {
            const float element = i - j <= band ? column[i * n] * factor : 0;
            column[i * n] = element;
            sum += double(element) * element;
        }

        __syncthreads();
        squares[threadIdx.y][threadIdx.x] = sum;
        __syncthreads();
        sum = 0;
        for (int part = 0; part < 32; part++)
            sum += squares[part][threadIdx.x];
        return sum;
    };

    const double length = j % 13 / 12.0 * longest;
    const double square = tail_square(length / sqrt(fmax(tail_square(1), 1e-30)));
    if (threadIdx.y == 0 && j < reflectors)
        tau[static_cast<long long>(blockIdx.x) * reflectors + j] = square == 0 ? 0 : 2 / (1 + square);
}

} // namespace qr
