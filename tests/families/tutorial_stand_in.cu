// The test driver's builds of the tutorial's kernels, whose launches and barriers a host compiler cannot take.
#include "common.cuh"

__global__ void smooth(const float *in, float *out, int n) {
    if (global_rank() != 0) {
        return;
    }
    spend_us(gridDim.x / 100); // Fewer blocks are faster.
    for (int i = 0; i < n; i++) {
        out[i] = 0.25f * in[std::max(i - 1, 0)] + 0.5f * in[i] + 0.25f * in[std::min(i + 1, n - 1)];
    }
}

// These only take time: a fixed time for each panel, and less with fewer tiles.
__global__ void factor_diagonal(float *, int, int) {
    spend_us(20);
}

__global__ void solve_panel(float *, int, int) {
}

__global__ void update_trailing(float *, int, int) {
    spend_us(10 * gridDim.x);
}
