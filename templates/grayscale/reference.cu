/* Luma as it is defined: one pixel at a time, in FP32, from left to right, with every operation rounded. */
#include "../common/types.cuh"

template <typename Sample>
__global__ void grayscale_reference(const Sample *rgb, Sample *gray, i64 plane, i64 pixels, bool planar) {
    const i64 stride = static_cast<i64>(gridDim.x) * blockDim.x;
    for (i64 pixel = blockIdx.x * blockDim.x + threadIdx.x; pixel < pixels; pixel += stride) {
        const Sample *image = rgb + pixel / plane * plane * 3;
        const i64 place = pixel % plane;
        const auto channel = [&](int index) -> float {
            return image[planar ? index * plane + place : place * 3 + index];
        };

        const float red_and_green = __fadd_rn(__fmul_rn(0.299f, channel(0)), __fmul_rn(0.587f, channel(1)));
        gray[pixel] = static_cast<Sample>(__fadd_rn(red_and_green, __fmul_rn(0.114f, channel(2))));
    }
}
