// Prints which way of the exported family `picky` each call takes. Another export stands beside it.
#include <cstdio>
#include <thread>

// What a program may have before it includes an export.
using namespace std;
#define TRY(call) (call)
#define CUDA 13
struct step {};
int error, plan, value;

#include "other.cu"
#include "tuned.cu"

static_assert(TRY(CUDA) == 13, "an export leaves the program's macros alone");

static float *x, *y;

static void report(const char *name, int64_t n, size_t offset) {
    if (!x) {
        cudaMalloc(&x, 1 << 20);
        cudaMalloc(&y, 1 << 20);
        cudaMemset(x, 0, 1 << 20);
    }

    float last = -1;
    if (tuner_picky_launch(n, x + offset, y) == cudaSuccess) {
        cudaMemcpy(&last, y + n - 1, sizeof last, cudaMemcpyDeviceToHost);
        std::printf("%s: way %g\n", name, last);
    } else {
        std::printf("%s: %s\n", name, tuner_launch_failure());
    }
}

int main() {
    size_t bytes = 1;
    const cudaError_t status = tuner_picky_scratch_bytes(16, &bytes);
    std::printf("first call: %d %zu\n", status, bytes);

    report("aligned", 16, 0);
    report("offset", 16, 1);
    report("aligned again", 16, 4);
    report("offset alone", 1024, 1);
    report("staged", 8192, 0);
    report("too long to stage", 100000, 0);
    report("cooperative", 64, 0);
    report("too many to cooperate", 4096, 0);

    std::thread([] { report("another thread", 16, 0); }).join();
    cudaDeviceReset();
    x = nullptr;
    report("after a reset", 16, 0);
}
