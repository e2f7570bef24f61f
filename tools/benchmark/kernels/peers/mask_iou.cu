/* A copy of the logits, which every rank must make in any case. mask_iou_pytorch.py has the comparison against PyTorch.
 */
#include "tools/benchmark/kernels/peers/common.cuh"

static bool copy_logits(const peer_context *peer_context, error *err) {
    return enqueue_copy(peer_context, peer_context_buffer(peer_context, "logits"),
                        peer_context_buffer(peer_context, "all_logits"), peer_context_bytes_moved(peer_context) / 2,
                        err);
}

const peer_group mask_iou_peers = {
    .family = "mask_iou",
    .peers = {{.name = "copy", .enqueue = copy_logits}},
};
