// The test driver's build of examples/tutorial/smooth.cu, whose macros and launch a host compiler cannot take.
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
