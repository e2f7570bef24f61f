/* The 32 neighbouring columns that two warps update, and their way to and from registers, CHUNK rows at a time.
 *
 * The warps fetch together, so that they ask for whole cache lines; then each takes 16 of the columns. */
#pragma once

#include "split_product.cuh"

namespace qr {

constexpr int STRIP_COLUMNS = 32;
constexpr int STRIP_THREADS = 2 * WARP_SIZE;

/* ALIGNED says that the pitch and the number of columns are multiples of 4. */
template <int CHUNK, bool ALIGNED>
struct Strip {
    const float *source; /* Row 0 of the strip's first column. */
    float *target;
    int pitch;
    int rows;
    int columns; /* That exist, which may be none or more than the strip's. */
    bool holds_halves;

    /* Starts to copy the chunk that begins at row `top`. */
    __device__ void fetch(float *buffer, int top) const {
        constexpr int PIECE = ALIGNED ? 4 : 1;
        const int row = threadIdx.x % STRIP_THREADS / 8;
        const int column = threadIdx.x % 8 * 4;
        const float *origin = source + (top + row) * pitch + column;

#pragma unroll
        for (int down = 0; down < CHUNK; down += 8, origin += 8 * pitch)
#pragma unroll
            for (int across = 0; across < 4; across += PIECE)
                copy_async<PIECE>(buffer + place(row, column) + down * STRIP_COLUMNS + across, origin + across,
                                  down < rows - top - row && column + across < columns);
    }

    /* This warp's part of a fetched chunk, transposed: each column is a line. */
    __device__ Lines<CHUNK> read(const float *buffer) const {
        if (!holds_halves)
            return gather([&](int down) { return load<2>(buffer + place(own_row(), own_column()) + down); });

        const float *high = buffer + place(own_row(), place_of_halves(own_column()));
        const float *low = buffer + place(own_row(), place_of_halves(own_column()) + LOW_HALVES);
        return gather([&](int down) { return join({__float_as_uint(high[down]), __float_as_uint(low[down])}); });
    }

    __device__ void write(int top, const Lines<CHUNK> &lines) const {
        const int column = own_column();
        if (holds_halves)
            scatter(top, place_of_halves(column), lines, [](float *to, Floats<2> pair) { store_halves(to, pair); });
        else if (column + 1 < columns)
            scatter(top, column, lines, [](float *to, Floats<2> pair) { store_global<ALIGNED>(to, pair); });
        else if (!ALIGNED && column < columns)
            scatter(top, column, lines, [](float *to, Floats<2> pair) { *to = pair[0]; });
    }

  private:
    __device__ static int own_row() {
        return threadIdx.x % 4 * 2;
    }

    __device__ static int own_column() {
        return threadIdx.x % STRIP_THREADS / 4 * 2;
    }

    /* Swizzled, so that `read` meets no bank conflict. */
    __device__ static int place(int row, int column) {
        return row * STRIP_COLUMNS + (column ^ row / 2 % 4 * 8);
    }

    template <typename Reader>
    __device__ static Lines<CHUNK> gather(Reader read_pair) {
        Lines<CHUNK> lines;
#pragma unroll
        for (int step = 0; step < lines.STEPS; step++) {
            const Floats<2> pair = read_pair(lines.distance(step) * STRIP_COLUMNS);
            lines.at(0, step) = pair[0];
            lines.at(1, step) = pair[1];
        }
        return lines;
    }

    template <typename Writer>
    __device__ void scatter(int top, int column, Lines<CHUNK> lines, Writer write_pair) const {
        float *origin = target + (top + own_row()) * pitch + column;
#pragma unroll
        for (int step = 0; step < lines.STEPS; step++) {
            float *address = origin + lines.distance(step) * pitch;
            if (lines.distance(step) < rows - top - own_row())
                write_pair(address, {lines.at(0, step), lines.at(1, step)});
        }
    }
};

} // namespace qr
