/* CUB's sum, and a read of the input that produces nothing. */
#include <cub/device/device_reduce.cuh>

#include "tools/benchmark/kernels/peers/common.cuh"

/* With no scratch, CUB only says how much it needs. */
static bool call_cub(const peer_context *peer_context, size_t &scratch_bytes, error *err) {
    const auto *x = static_cast<const float *>(peer_context_buffer(peer_context, "x"));
    auto *result = static_cast<float *>(peer_context_buffer(peer_context, "result"));
    const int n = static_cast<int>(peer_context_dimension(peer_context, "n"));
    return succeeded(cub::DeviceReduce::Sum(peer_context->scratch, scratch_bytes, x, result, n, peer_context->stream),
                     err);
}

static bool set_up_cub(peer_context *peer_context, error *err) {
    size_t bytes = 0;
    return fits_int(peer_context_dimension(peer_context, "n"), err) && call_cub(peer_context, bytes, err) &&
           peer_context_reserve(peer_context, bytes, err);
}

static bool enqueue_cub(const peer_context *peer_context, error *err) {
    size_t bytes = peer_context->scratch_bytes;
    return call_cub(peer_context, bytes, err);
}

static bool read_input(const peer_context *peer_context, error *err) {
    return enqueue_read(peer_context, peer_context_buffer(peer_context, "x"), peer_context_bytes_moved(peer_context),
                        err);
}

const peer_group sum_peers = {
    .family = "sum",
    .peers = {{.name = "CUB", .answers = true, .set_up = set_up_cub, .enqueue = enqueue_cub},
              {.name = "read", .enqueue = read_input}},
};
