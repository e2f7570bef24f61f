// Kernels with arguments of every form, and host functions that launch them. Only nvcc builds the second half.
#include "common.cuh"

struct Nothing {};

struct alignas(16) Quad {
    float x, y, z, w;
};

struct Job {
    char sign;
    const float *inputs[2];
    Quad weights;
    float *output;
    short count;
};

// output = sign * (weights.x * inputs[0] + weights.w * inputs[1]) + bias, where there is one.
__global__ void run_job(Nothing, Job job, const float *bias) {
    const long long i = global_rank();
    if (i < job.count) {
        job.output[i] =
            job.sign * (job.weights.x * job.inputs[0][i] + job.weights.w * job.inputs[1][i]) + (bias ? *bias : 0);
    }
}

__global__ void gather_heads(const float *const *rows, float *heads, int count) {
    if (global_rank() < count) {
        heads[global_rank()] = rows[global_rank()][0];
    }
}

// Copies 8-bit floats, each moved by so many steps, where a truth value is one. Any other value spoils its element.
__global__ void step_bytes(const unsigned char *x, const unsigned char *truths, unsigned char *y, int count,
                           int steps) {
    if (global_rank() < count) {
        y[global_rank()] = truths[global_rank()] > 1 ? 0xFF : x[global_rank()] - steps * truths[global_rank()];
    }
}

__global__ void add_slice(const float *x, float *y, int count, float addend) {
    spend_us(20);
    if (global_rank() < count) {
        y[global_rank()] += x[global_rank()] + addend;
    }
}

#ifndef EMULATED
#include <cassert>
#include <cstdlib>
#include <vector>

constexpr int SLICE = 16;

struct Range {
    int begin;
    int end;
};

static float prepared_addend = 0;

void prepare() {
    void *memory = nullptr;
    prepared_addend = cudaMalloc(&memory, 16) == cudaSuccess ? 0.5f : -1;
    cudaFree(memory);
}

// y = x + 0.5 after prepare(), a slice at a time, so that longer slices are faster.
void add_by_slices(const float *x, float *y, const Range &range, cudaStream_t stream) {
    cudaMemset(y, 0, range.end * sizeof(float));
    std::vector<int> starts;
    for (int start = range.begin; start < range.end; start += SLICE) {
        starts.push_back(start);
    }
    for (const int start : starts) {
        add_slice<<<1, SLICE, 0, stream>>>(x + start, y + start, min(SLICE, range.end - start), prepared_addend);
    }
}

// It shares its kernel's name.
inline cudaError_t add_slice(const float *x, float *y, int count = sizeof(Range{0, 1})) {
    add_slice<<<1, count>>>(x, y, count, 0.5f);
    return cudaGetLastError();
}

enum Fault {
    NONE,
    ALLOCATES,
    WAITS,
    ASSERTS,
    EXITS,
    TOO_WIDE,
    THROWS
};

cudaError_t misbehave(const float *x, float *y, int n, Fault fault) {
    void *memory = nullptr;
    cudaMemsetAsync(y, 0, n * sizeof(float));
    add_slice<<<1, fault == TOO_WIDE ? 2048 : n>>>(x, y, n, 0.5f);
    assert(fault != ASSERTS);
    if (fault == EXITS) {
        exit(3);
    }
    if (fault == THROWS) {
        throw fault;
    }
    return fault == ALLOCATES ? cudaMalloc(&memory, 16) : fault == WAITS ? cudaDeviceSynchronize() : cudaSuccess;
}

// No variant may need it, since nothing defines it.
void elsewhere();

int main() {
    elsewhere();
}
#endif
