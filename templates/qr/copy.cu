/* Moves the top rows of a tall block between its matrix and the root of its tree. */
#include "instructions.cuh"

namespace qr {

/* A block per matrix and row, and a thread per column. The source is `input` until an update has written it. */
__global__ void copy_rows(const float *input, const float *updated, bool is_updated, long long source_stride,
                          int source_pitch, float *target, long long target_stride, int target_pitch) {
    const float *source = is_updated ? updated : input;
    await_previous_kernel();
    admit_next_kernel();
    target[blockIdx.x * target_stride + blockIdx.y * target_pitch + threadIdx.x] =
        source[blockIdx.x * source_stride + blockIdx.y * source_pitch + threadIdx.x];
}

} // namespace qr
