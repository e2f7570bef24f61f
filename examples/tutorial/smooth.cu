// Smooths a signal with a three-point filter. An ordinary CUDA program: nvcc smooth.cu -o smooth
#include <cstdio>
#include <vector>

#define BLOCK_SIZE 32
#define ITEMS 1

__global__ void smooth(const float *in, float *out, int n) {
    for (int item = 0; item < ITEMS; item++) {
        const int i = (blockIdx.x * ITEMS + item) * BLOCK_SIZE + threadIdx.x;
        if (i < n) {
            out[i] = 0.25f * in[max(i - 1, 0)] + 0.5f * in[i] + 0.25f * in[min(i + 1, n - 1)];
        }
    }
}

int main() {
    const int n = 1 << 20;
    std::vector<float> signal(n);
    signal[1] = 4;

    float *in = nullptr;
    float *out = nullptr;
    cudaMalloc(&in, n * sizeof(float));
    cudaMalloc(&out, n * sizeof(float));
    cudaMemcpy(in, signal.data(), n * sizeof(float), cudaMemcpyHostToDevice);

    smooth<<<(n + BLOCK_SIZE * ITEMS - 1) / (BLOCK_SIZE * ITEMS), BLOCK_SIZE>>>(in, out, n);

    cudaMemcpy(signal.data(), out, n * sizeof(float), cudaMemcpyDeviceToHost);
    std::printf("%g %g %g\n", signal[0], signal[1], signal[2]);
    return cudaGetLastError() != cudaSuccess;
}
