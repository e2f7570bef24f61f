// Calls the exported family `awkward`, and prints what each call gives.
#include <cstdio>

#define TUNER_DECLARATIONS_ONLY
#include "tuned.cu"

static float *x, *taps, *y;

static void report(const char *name, int64_t n, cudaError_t status) {
    float ends[2] = {};
    cudaDeviceSynchronize();
    cudaMemcpy(&ends[0], y, sizeof(float), cudaMemcpyDeviceToHost);
    cudaMemcpy(&ends[1], y + n - 1, sizeof(float), cudaMemcpyDeviceToHost);
    if (status == cudaSuccess) {
        std::printf("%s: %g %g\n", name, ends[0], ends[1]);
    } else {
        std::printf("%s: %s\n", name, tuner_launch_failure());
    }
}

static cudaError_t launch(int64_t n, double offset, cudaStream_t stream = nullptr, void *scratch = nullptr) {
    return tuner_awkward_launch(n, TUNER_AWKWARD_SIGN_PLUS, x, taps, y, offset, stream, scratch);
}

static cudaError_t replay_captured(int64_t n) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    const cudaError_t status = launch(n, 20, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&instance, graph);
    cudaGraphLaunch(instance, stream);
    return status ? status : cudaGraphLaunch(instance, stream);
}

int main() {
    static float twos[8192];
    for (float &entry : twos) {
        entry = 2;
    }
    for (float **buffer : {&x, &taps, &y}) {
        cudaMalloc(buffer, sizeof twos);
        cudaMemcpy(*buffer, twos, sizeof twos, cudaMemcpyHostToDevice);
    }

    report("captured", 128, replay_captured(128));
    report("small", 64, launch(64, 0));
    report("offset", 64, launch(64, 0.5));
    report("untuned", 8192, launch(8192, 0));
    report("negated", 64, tuner_awkward_launch(64, TUNER_AWKWARD_SIGN_MINUS, x, taps, y, 0));

    size_t bytes = 0;
    void *scratch = nullptr;
    tuner_awkward_scratch_bytes(4096, TUNER_AWKWARD_SIGN_PLUS, &bytes);
    cudaMalloc(&scratch, bytes);
    cudaMemset(scratch, 0, bytes);
    std::printf("scratch: %zu\n", bytes);
    report("large", 4096, launch(4096, 0, nullptr, scratch));

    report("absent", 192, launch(192, 0));
    report("illegal", 65, launch(65, 0));
    report("too far", 64, launch(64, 1e6));
    report("misaligned", 64, tuner_awkward_launch(64, TUNER_AWKWARD_SIGN_PLUS, x + 1, taps, y, 0));
}
