// Your own kernel and your own launch, with the template arguments that the exported header picks.
#include <algorithm>
#include <cstdio>
#include <vector>

#include "saxpy.cuh"
#include "tuned.h"

static tuner_match choose(int64_t n, tuner_saxpy_config *config) {
    int device = 0;
    cudaDeviceProp card;
    if (cudaGetDevice(&device) != cudaSuccess || cudaGetDeviceProperties(&card, device) != cudaSuccess) {
        return TUNER_MATCH_NONE;
    }
    const tuner_gpu gpu = {card.name, 10 * card.major + card.minor, card.multiProcessorCount,
                           static_cast<int>(card.sharedMemPerBlockOptin)};
    return tuner_saxpy_best(&gpu, n, config);
}

// The header lists every configuration that it can answer with, so exactly those are instantiated.
static void launch(tuner_saxpy_config config, float alpha, const float *x, float *y, int64_t n) {
#define LAUNCH_IF_CHOSEN(block, items)                                                                                 \
    if (config.BLOCK == (block) && config.ITEMS == (items)) {                                                          \
        saxpy<block, items><<<(n - 1) / ((block) * (items)) + 1, block>>>(alpha, x, y, n);                             \
    }
    TUNER_SAXPY_FOR_EACH_CONFIG(LAUNCH_IF_CHOSEN)
}

int main() {
    const int64_t n = 1 << 24;
    tuner_saxpy_config config;
    const tuner_match match = choose(n, &config);
    if (match == TUNER_MATCH_NONE) {
        std::fprintf(stderr, "no configuration: %s\n", cudaGetErrorString(cudaGetLastError()));
        return 1;
    }

    std::vector<float> host(n, 1.0f);
    const size_t bytes = n * sizeof(float);
    float *x = nullptr;
    float *y = nullptr;
    cudaMalloc(&x, bytes);
    cudaMalloc(&y, bytes);
    cudaMemcpy(x, host.data(), bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(y, host.data(), bytes, cudaMemcpyHostToDevice);

    launch(config, 2.0f, x, y, n);
    cudaMemcpy(host.data(), y, bytes, cudaMemcpyDeviceToHost);
    if (const cudaError_t status = cudaGetLastError()) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
        return 1;
    }

    const bool right = std::count(host.begin(), host.end(), 3.0f) == n;
    std::printf("BLOCK=%d ITEMS=%d (%s): %s\n", config.BLOCK, config.ITEMS,
                match == TUNER_MATCH_EXACT ? "tuned for this shape and GPU" : "a fallback", right ? "right" : "wrong");
    return right ? 0 : 1;
}
