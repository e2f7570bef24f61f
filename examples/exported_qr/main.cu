// Batched QR from one exported file. The program needs no tuner, no database and no NVRTC.
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "tuned_qr.cu"

constexpr int64_t BATCH = 40;
constexpr int64_t N = 176;

// The largest entry of QR - A. As in LAPACK, h holds R on and above its diagonal, and the reflectors below it.
static double residual(const float *a, const float *h, const float *tau) {
    double largest = 0;
    for (int64_t column = 0; column < N; column++) {
        std::vector<double> x(N);
        for (int64_t row = 0; row <= column; row++) {
            x[row] = h[row * N + column];
        }
        for (int64_t k = column; k >= 0; k--) {
            double along = x[k];
            for (int64_t row = k + 1; row < N; row++) {
                along += h[row * N + k] * x[row];
            }
            for (int64_t row = k; row < N; row++) {
                x[row] -= tau[k] * along * (row == k ? 1 : h[row * N + k]);
            }
        }
        for (int64_t row = 0; row < N; row++) {
            const double error = std::fabs(x[row] - a[row * N + column]);
            largest = std::isnan(error) ? INFINITY : std::fmax(largest, error);
        }
    }
    return largest;
}

static float *copy_to_device(const std::vector<float> &host) {
    float *device = nullptr;
    cudaMalloc(&device, host.size() * sizeof(float));
    cudaMemcpy(device, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice);
    return device;
}

int main() {
    std::vector<float> a(BATCH * N * N), h(a.size()), tau(BATCH * N);
    std::mt19937 generator;
    std::normal_distribution<float> gaussian;
    for (float &entry : a) {
        entry = gaussian(generator);
    }

    float *device_h = copy_to_device(h);
    float *device_tau = copy_to_device(tau);
    if (tuner_qr_launch(BATCH, N, copy_to_device(a), device_h, device_tau) != cudaSuccess) {
        std::fprintf(stderr, "qr: %s\n", tuner_launch_failure());
        return 1;
    }
    cudaMemcpy(h.data(), device_h, h.size() * sizeof(float), cudaMemcpyDeviceToHost);
    cudaMemcpy(tau.data(), device_tau, tau.size() * sizeof(float), cudaMemcpyDeviceToHost);

    double largest = 0;
    for (int64_t i = 0; i < BATCH; i++) {
        largest = std::fmax(largest, residual(&a[i * N * N], &h[i * N * N], &tau[i * N]));
    }
    const bool right = largest < 1e-4;
    std::printf("the largest entry of QR - A is %.1e: %s\n", largest, right ? "right" : "wrong");
    return right ? 0 : 1;
}
