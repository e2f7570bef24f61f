/* The inputs that the contract lists, in the order of audit.c's names for them. */

enum Kind {
    banded,
    gaussian,
    columns_to_1e_1,
    columns_to_1e_2,
    columns_to_1e_4,
    rows_to_1e_4,
    zero_columns,
    copied_columns,
    tiny_columns,
    common_vector,
    triangular,
    diagonal,
    zero,
    kind_count
};

/* A function of the block's row and the column alone, so that one column can be made from another. */
__device__ float noise(int column) {
    unsigned long long bits = ((blockIdx.x + 1ull) << 24) + column;
    for (int round = 0; round < 3; round++) {
        bits *= 0xd1342543de82ef95ull;
        bits ^= bits >> 32;
    }
    const float uniform = ((bits >> 40) + 1) * 0x1p-24f;
    return sqrtf(-2 * logf(uniform)) * cospif((bits & 0xffffff) * 0x1p-23f);
}

__device__ float fading(int decades, int index, int n) {
    return n == 1 ? 1 : exp10f(-float(decades * index) / (n - 1));
}

__device__ float element(int kind, int row, int column, int m, int n) {
    const float own = noise(column);
    const int into_last_quarter = column - (n - n / 4);

    switch (kind) {
    case banded:
        return abs(row - column) <= 1 + n / 64 ? own : 0;
    case gaussian:
        return own;
    case columns_to_1e_1:
        return own * fading(1, column, n);
    case columns_to_1e_2:
        return own * fading(2, column, n);
    case columns_to_1e_4:
        return own * fading(4, column, n);
    case rows_to_1e_4:
        return own * fading(4, row, m);
    case zero_columns:
        return into_last_quarter < 0 ? own : 0;
    case copied_columns:
        return into_last_quarter < 0 ? own : noise(into_last_quarter) + 1e-5f * own;
    case tiny_columns:
        return column % 2 == 0 ? own : own * 4 * 0x1p-23f;
    case common_vector:
        return noise(n) + 1e-4f * own;
    case triangular:
        return column >= row ? own : 0;
    case diagonal:
        return column == row ? own : 0;
    default:
        return 0;
    }
}

/* One block per matrix and row. */
__global__ void make_inputs(float *a, int m, int n, int kind, int kind_step) {
    float *row = a + static_cast<long long>(blockIdx.x) * n;
    for (int column = threadIdx.x; column < n; column += blockDim.x)
        row[column] = element((kind + blockIdx.x / m * kind_step) % kind_count, blockIdx.x % m, column, m, n);
}
