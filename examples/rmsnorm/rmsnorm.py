"""RMSNorm, from a source string to a tuned PyTorch op. A second run finds it tuned."""

import time

import torch
import torch.nn.functional as F  # noqa: N812

import tuner

SOURCE = r"""
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <typename T, int WIDTH>
struct alignas(sizeof(T) * WIDTH) Pack {
    T items[WIDTH];
};

template <int BLOCK>
__device__ float block_sum(float term) {
    __shared__ float of_warps[BLOCK / 32];
    for (int distance = 16; distance > 0; distance /= 2) {
        term += __shfl_xor_sync(~0u, term, distance);
    }
    if (threadIdx.x % 32 == 0) {
        of_warps[threadIdx.x / 32] = term;
    }
    __syncthreads();

    float sum = 0;
    for (float part : of_warps) {
        sum += part;
    }
    return sum;
}

// A block takes a row. Each thread holds its first HELD packs in registers, and reads any others twice.
template <typename T, int BLOCK, int WIDTH, int HELD>
__global__ void __launch_bounds__(BLOCK)
    rmsnorm(const T *__restrict__ x, const T *__restrict__ w, T *__restrict__ y, int cols, float eps) {
    using P = Pack<T, WIDTH>;
    const int packs = cols / WIDTH;
    const P *in = reinterpret_cast<const P *>(x) + size_t(blockIdx.x) * packs;
    P *out = reinterpret_cast<P *>(y) + size_t(blockIdx.x) * packs;

    P held[HELD];
#pragma unroll
    for (int k = 0, i = threadIdx.x; k < HELD; k++, i += BLOCK) {
        held[k] = i < packs ? in[i] : P{};
    }
    auto for_each_pack = [&](auto visit) {
#pragma unroll
        for (int k = 0, i = threadIdx.x; k < HELD; k++, i += BLOCK) {
            if (i < packs) {
                visit(i, held[k]);
            }
        }
#pragma unroll 1
        for (int i = HELD * BLOCK + threadIdx.x; i < packs; i += BLOCK) {
            visit(i, in[i]);
        }
    };

    float squares = 0;
    for_each_pack([&](int, P pack) {
        for (float item : pack.items) {
            squares += item * item;
        }
    });
    const float scale = rsqrtf(block_sum<BLOCK>(squares) / cols + eps);

    for_each_pack([&](int i, P pack) {
        const P weights = reinterpret_cast<const P *>(w)[i];
        for (int j = 0; j < WIDTH; j++) {
            pack.items[j] = float(pack.items[j]) * scale * float(weights.items[j]);
        }
        out[i] = pack;
    });
}
"""

rmsnorm = tuner.Kernel(
    SOURCE,
    "rmsnorm<T, BLOCK, WIDTH, HELD>",
    parameters={"BLOCK": [256, 32, 64, 128, 512], "WIDTH": [1, 4, 8], "HELD": [1, 2, 3, 4]},
    constraints=["cols % WIDTH == 0", "WIDTH <= (4 if dtype == 'f32' else 8)"],
    args={"x": "T[rows, cols]", "w": "T[cols]", "y": "out T[rows, cols]", "cols": "i32", "eps": "f32 = 1e-6"},
    shape={"dtype": {"choices": ["f32", "f16", "bf16"]}},
    grid="rows",
    block="BLOCK",
)


def reference(x, w, eps=1e-6):
    return F.rms_norm(x, x.shape[-1:], w, eps)


if __name__ == "__main__":
    x = torch.randn(4, 2048, 4096, device="cuda", dtype=torch.bfloat16)
    w = torch.randn(4096, device="cuda", dtype=torch.bfloat16)

    started = time.perf_counter()
    print(rmsnorm.tune(x, w, reference=reference))
    torch.testing.assert_close(rmsnorm(x, w), reference(x, w))
    print(f"\nTuned, called and compared in {time.perf_counter() - started:.1f} s.")
