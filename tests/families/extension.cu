// As people write for torch.utils.cpp_extension.load_inline. The test driver cannot run it.
#include <ATen/AccumulateType.h>
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

#include <limits>
#include <vector>

#define CHECK_INPUT(x) TORCH_CHECK(x.is_cuda() && x.is_contiguous(), #x " must be a dense CUDA tensor")

namespace {

constexpr int THREADS = 128;

constexpr int warps_of(int threads) {
    return threads / C10_WARP_SIZE;
}

template <bool IS_MAX, typename Number>
__device__ Number reduce(Number own) {
    __shared__ Number parts[warps_of(THREADS)];
    for (int distance = 16; distance > 0; distance /= 2) {
        const Number other = __shfl_xor_sync(~0U, own, distance);
        own = IS_MAX ? std::max(own, other) : own + other;
    }
    parts[threadIdx.x / 32] = own;
    __syncthreads();
    Number all = parts[0];
    for (int i = 1; i < warps_of(THREADS); i++) {
        all = IS_MAX ? std::max(all, parts[i]) : all + parts[i];
    }
    return all;
}

} // namespace

template <typename scalar_t>
__global__ void softmax_kernel(const scalar_t *__restrict__ x, scalar_t *__restrict__ y, int64_t cols) {
    using acc_t = at::acc_type<scalar_t, true>;
    x += blockIdx.x * cols;
    y += blockIdx.x * cols;

    scalar_t most = std::numeric_limits<scalar_t>::lowest();
    for (int64_t i = threadIdx.x; i < cols; i += THREADS) {
        most = x[i] > most ? x[i] : most;
    }
    const acc_t peak = reduce<true>(static_cast<acc_t>(most));

    acc_t sum = 0;
    for (int64_t i = threadIdx.x; i < cols; i += THREADS) {
        sum += std::exp(x[i] - peak);
    }
    sum = reduce<false>(sum);
    for (int64_t i = threadIdx.x; i < cols; i += THREADS) {
        y[i] = static_cast<scalar_t>(std::exp(x[i] - peak) / sum);
    }
}

__global__ void mix_kernel(const at::Half *a, const c10::BFloat16 *b, at::Half *y, int n) {
    const uint i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        at::Half sum = a[i] * 2 + __half2float(a[i]);
        sum += -a[i] * a[i] / 4.0;
        y[i] = b[i] < 0 ? sum : at::Half(sum + b[i] * static_cast<float>(M_PI));
    }
}

template <typename scalar_t>
__global__ void transpose_kernel(const torch::PackedTensorAccessor32<scalar_t, 2, torch::RestrictPtrTraits> x,
                                 torch::PackedTensorAccessor64<scalar_t, 2, torch::RestrictPtrTraits> y) {
    const auto copy = [&](auto row, auto col) { y[col][row] = x[row][col]; };
    for (int col = threadIdx.x; col < x.size(1); col += blockDim.x) {
        copy(blockIdx.x, col);
    }
}

torch::Tensor softmax(torch::Tensor x) {
    CHECK_INPUT(x);
    auto y = torch::empty_like(x);
    const std::vector<int64_t> sizes = x.sizes().vec();
    AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "softmax", [&] {
        softmax_kernel<scalar_t><<<sizes[0], THREADS, 0, at::cuda::getCurrentCUDAStream()>>>(
            x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), sizes[1]);
    });
    return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("softmax", &softmax, "Softmax over the last axis");
}
