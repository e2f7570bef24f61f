/* CUB's inclusive sum, and a copy of the input to the output. */
#include <cub/device/device_scan.cuh>

#include "tools/benchmark/kernels/peers/common.cuh"

/* With no scratch, CUB only says how much it needs. */
static bool call_cub(const peer_context *peer_context, size_t &scratch_bytes, error *err) {
    const auto *x = static_cast<const float *>(peer_context_buffer(peer_context, "x"));
    auto *y = static_cast<float *>(peer_context_buffer(peer_context, "y"));
    const int n = static_cast<int>(peer_context_dimension(peer_context, "n"));
    return succeeded(cub::DeviceScan::InclusiveSum(peer_context->scratch, scratch_bytes, x, y, n, peer_context->stream),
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

static bool copy_input(const peer_context *peer_context, error *err) {
    return enqueue_copy(peer_context, peer_context_buffer(peer_context, "x"), peer_context_buffer(peer_context, "y"),
                        peer_context_bytes_moved(peer_context) / 2, err);
}

const peer_group scan_peers = {
    .family = "scan",
    .peers = {{.name = "CUB", .answers = true, .set_up = set_up_cub, .enqueue = enqueue_cub},
              {.name = "copy", .enqueue = copy_input}},
};
