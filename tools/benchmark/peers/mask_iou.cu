/* A copy of the logits, which every rank must make in any case. mask_iou_pytorch.py has the race against PyTorch. */
#include "tools/benchmark/peers/common.cuh"

static bool copy_logits(const seat *seat, error *err) {
    return enqueue_copy(seat, seat_buffer(seat, "logits"), seat_buffer(seat, "all_logits"), seat_bytes_moved(seat) / 2,
                        err);
}

const peer_group mask_iou_peers = {
    .family = "mask_iou",
    .peers = {{.name = "copy", .enqueue = copy_logits}},
};
