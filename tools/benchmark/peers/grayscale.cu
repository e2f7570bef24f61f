/* A copy that moves as many bytes as the conversion does: it reads two thirds of the input, and writes them. */
#include "tools/benchmark/peers/common.cuh"

static bool reserve_target(seat *seat, error *err) {
    return seat_reserve(seat, seat_bytes_moved(seat) / 2, err);
}

static bool copy_input(const seat *seat, error *err) {
    return enqueue_copy(seat, seat_buffer(seat, "rgb"), seat->scratch, seat->scratch_bytes, err);
}

const peer_group grayscale_peers = {
    .family = "grayscale",
    .peers = {{.name = "copy", .set_up = reserve_target, .enqueue = copy_input}},
};
