/* CUB's sum, and a read of the input that produces nothing. */
#include <cub/device/device_reduce.cuh>

#include "tools/benchmark/peers/common.cuh"

/* With no scratch, CUB only says how much it needs. */
static bool call_cub(const seat *seat, size_t &scratch_bytes, error *err) {
    const auto *x = static_cast<const float *>(seat_buffer(seat, "x"));
    auto *result = static_cast<float *>(seat_buffer(seat, "result"));
    const int n = static_cast<int>(seat_dimension(seat, "n"));
    return succeeded(cub::DeviceReduce::Sum(seat->scratch, scratch_bytes, x, result, n, seat->stream), err);
}

static bool set_up_cub(seat *seat, error *err) {
    size_t bytes = 0;
    return fits_int(seat_dimension(seat, "n"), err) && call_cub(seat, bytes, err) && seat_reserve(seat, bytes, err);
}

static bool enqueue_cub(const seat *seat, error *err) {
    size_t bytes = seat->scratch_bytes;
    return call_cub(seat, bytes, err);
}

static bool read_input(const seat *seat, error *err) {
    return enqueue_read(seat, seat_buffer(seat, "x"), seat_bytes_moved(seat), err);
}

const peer_group sum_peers = {
    .family = "sum",
    .peers = {{.name = "CUB", .answers = true, .set_up = set_up_cub, .enqueue = enqueue_cub},
              {.name = "read", .enqueue = read_input}},
};
