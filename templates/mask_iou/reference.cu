/* The suppression as it is defined: pair by pair and pixel by pixel, on the logits themselves. */
#include "../common/types.cuh"

/* Whether the object blockIdx.x must give way to the object blockIdx.y. */
__global__ void judge_pair(const float *logits, const i64 *last_occluded, u8 *flags, i64 pixels, float threshold,
                           bool reverse) {
    const i64 own = last_occluded[blockIdx.x];
    const i64 other = last_occluded[blockIdx.y];
    if (other <= -1 || (reverse ? own >= other : own <= other))
        return;

    i64 both = 0;
    i64 either = 0;
    for (i64 start = 0; start < pixels; start += blockDim.x) {
        const i64 pixel = start + threadIdx.x;
        const bool in_own = pixel < pixels && logits[blockIdx.x * pixels + pixel] > 0;
        const bool in_other = pixel < pixels && logits[blockIdx.y * pixels + pixel] > 0;
        both += __syncthreads_count(in_own && in_other);
        either += __syncthreads_count(in_own || in_other);
    }
    if (threadIdx.x == 0 && static_cast<float>(both) / fmaxf(either, 1) >= threshold)
        flags[blockIdx.x] = 1;
}

__global__ void keep_or_suppress(const float *logits, const u8 *flags, float *result, i64 pixels) {
    for (i64 i = blockIdx.x * pixels + threadIdx.x; i < (blockIdx.x + 1) * pixels; i += blockDim.x)
        result[i] = flags[blockIdx.x] ? -10.0f : logits[i];
}
