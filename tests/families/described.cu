// Kernels for the tests of tuner.Kernel. None has a barrier, so the test driver can run them.
#include "common.cuh"

// A block takes a row, and larger blocks are made to be faster.
template <int BLOCK>
__global__ void rmsnorm(const float *x, const float *w, float *y, int cols) {
    spend_us(2048 / BLOCK);
    const long long row = static_cast<long long>(blockIdx.x) * cols;
    for (int col = threadIdx.x; col < cols; col += BLOCK) {
        float squares = 0;
        for (int i = 0; i < cols; i++) {
            squares += x[row + i] * x[row + i];
        }
        y[row + col] = x[row + col] * w[col] / sqrtf(squares / cols + 1.1920929e-7f);
    }
}

enum WeighingFlaw {
    SOUND,
    FORGETS_WEIGHTS,
    NEEDS_FOURS,
    WRITES_NOWHERE,
    NEEDS_SEVERAL,
};

// Each flaw saves time.
extern "C" __global__ void weigh(const float *x, const float *w, float *y, int n, int flaw) {
    spend_us(flaw == SOUND ? 20 : 10 - flaw);
    const long long i = global_rank();
    float *target = flaw == WRITES_NOWHERE ? reinterpret_cast<float *>(i >> 62) : y;
    if (i < n) {
        const bool is_weighed =
            flaw != FORGETS_WEIGHTS && !(flaw == NEEDS_SEVERAL && n < 4) && !(flaw == NEEDS_FOURS && i >= n / 4 * 4);
        target[i] = is_weighed ? x[i] * w[i] : x[i];
    }
}

extern "C" __global__ void gather_rows(const float *table, const long long *indices, float *y, int width) {
    for (int i = threadIdx.x; i < width; i += blockDim.x) {
        y[static_cast<long long>(blockIdx.x) * width + i] = table[indices[blockIdx.x] * width + i];
    }
}

// Narrow indices are made to be faster.
extern "C" __global__ void look_up(const float *table, const long long *indices, float *y, int bits) {
    spend_us(bits);
    y[blockIdx.x] = table[indices[blockIdx.x] & ((1LL << bits) - 1)];
}

// A block of one thread for each.
extern "C" __global__ void scatter(const float *x, const int *places, float *y) {
    y[places[gridDim.x - 1 - blockIdx.x]] = x[gridDim.x - 1 - blockIdx.x];
}

extern "C" __global__ void sum_segments(const float *x, const int *offsets, float *sums) {
    for (int i = offsets[blockIdx.x]; i < offsets[blockIdx.x + 1]; i++) {
        sums[blockIdx.x] += x[i];
    }
}

extern "C" __global__ void accumulate(float alpha, const float *x, float *y, float *before, bool *grew, int n) {
    const long long i = global_rank();
    if (i < n) {
        before[i] = y[i];
        grew[i] = alpha * x[i] > 0;
        y[i] += alpha * x[i];
    }
}
