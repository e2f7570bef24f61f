/* A copy that moves as many bytes as the conversion does: it reads two thirds of the input, and writes them. */
#include "tools/benchmark/kernels/peers/common.cuh"

static bool reserve_target(peer_context *peer_context, error *err) {
    return peer_context_reserve(peer_context, peer_context_bytes_moved(peer_context) / 2, err);
}

static bool copy_input(const peer_context *peer_context, error *err) {
    return enqueue_copy(peer_context, peer_context_buffer(peer_context, "rgb"), peer_context->scratch,
                        peer_context->scratch_bytes, err);
}

const peer_group grayscale_peers = {
    .family = "grayscale",
    .peers = {{.name = "copy", .set_up = reserve_target, .enqueue = copy_input}},
};
