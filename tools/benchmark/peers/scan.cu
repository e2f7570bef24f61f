/* CUB's inclusive sum, and a copy of the input to the output. */
#include <cub/device/device_scan.cuh>

#include "tools/benchmark/peers/common.cuh"

/* With no scratch, CUB only says how much it needs. */
static bool call_cub(const seat *seat, size_t &scratch_bytes, error *err) {
    const auto *x = static_cast<const float *>(seat_buffer(seat, "x"));
    auto *y = static_cast<float *>(seat_buffer(seat, "y"));
    const int n = static_cast<int>(seat_dimension(seat, "n"));
    return succeeded(cub::DeviceScan::InclusiveSum(seat->scratch, scratch_bytes, x, y, n, seat->stream), err);
}

static bool set_up_cub(seat *seat, error *err) {
    size_t bytes = 0;
    return fits_int(seat_dimension(seat, "n"), err) && call_cub(seat, bytes, err) && seat_reserve(seat, bytes, err);
}

static bool enqueue_cub(const seat *seat, error *err) {
    size_t bytes = seat->scratch_bytes;
    return call_cub(seat, bytes, err);
}

static bool copy_input(const seat *seat, error *err) {
    return enqueue_copy(seat, seat_buffer(seat, "x"), seat_buffer(seat, "y"), seat_bytes_moved(seat) / 2, err);
}

const peer_group scan_peers = {
    .family = "scan",
    .peers = {{.name = "CUB", .answers = true, .set_up = set_up_cub, .enqueue = enqueue_cub},
              {.name = "copy", .enqueue = copy_input}},
};
