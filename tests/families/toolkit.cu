// A program that leans on the toolkit's libraries and on standard headers. Only a real GPU runs it.
#include <algorithm>
#include <cassert>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cub/block/block_reduce.cuh>
#include <cuda/std/array>
#include <cuda_bf16.h>
#include <cuda_runtime.h>
#include <iostream>
#include <limits>
#include <stdio.h>
#include <type_traits>
#include <vector>

#include "common.cuh"

#define THREADS 1

using namespace std;

static vector<float> history;
void report(const char *label, float value);

namespace rows {
static __constant__ float bias[1];

// sums[row] = scale * (the sum of the row) + bias
template <typename Input>
__global__ void sum(const Input *matrix, __nv_bfloat16 *sums, __half scale, uint32_t width) {
    static_assert(std::is_same<Input, __half>::value && std::numeric_limits<float>::max() == FLT_MAX, "");
    using Reduce = cub::BlockReduce<float, THREADS>;
    __shared__ typename Reduce::TempStorage storage;
    assert(blockDim.x == THREADS);

    cuda::std::array<float, 1> own{};
    for (std::size_t i = threadIdx.x; i < width; i += THREADS) {
        own[0] += std::min(__half2float(matrix[blockIdx.x * width + i]), INFINITY);
    }
    const float total = Reduce(storage).Sum(own[0]);
    if (threadIdx.x == 0) {
        sums[blockIdx.x] = __float2bfloat16(__half2float(scale) * std::fabs(total) + bias[0]);
    }
}

template <typename Input>
void launch(const Input *matrix, __nv_bfloat16 *sums) {
    sum<<<1, THREADS>>>(matrix, sums, __half(), 0);
}
} // namespace rows

void report(const char *label, float value) {
    cout << label << '{' << value << endl;
}

int main() {
    rows::launch<__half>(nullptr, nullptr);
    report("done }", history.size());
}
