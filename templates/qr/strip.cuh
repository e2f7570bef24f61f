/* The 16 neighbouring columns that a warp updates, and their way to and from its registers, a chunk at a time. */
#pragma once

#include "factors.cuh"
#include "lines.cuh"

namespace qr {

constexpr int STRIP_COLUMNS = 16;

/* Some columns of one matrix, from the top row of the reflectors down. */
struct Columns {
    const float *source;
    int source_pitch;
    int source_rows; /* The rest count as zero. */
    float *target;
    int target_pitch;
    int target_rows;
    int count;
};

/* ALIGNED says that 4 divides the pitches, the first column and the number of columns. */
template <bool ALIGNED>
struct Strip {
    static constexpr int CHUNK_FLOATS = CHUNK_ROWS * STRIP_COLUMNS;

    Columns columns;
    int left; /* Its first column among them. It may lie beyond the last. */

    /* Starts to copy a chunk. Each quarter of the warp takes two rows that share a line of shared memory. */
    __device__ void fetch(float *buffer, int chunk, CachePolicy policy) const {
        constexpr int PIECE = ALIGNED ? 4 : 1;
        const int row = threadIdx.x / 4 % 4 * 4 + threadIdx.x / 16 % 2;
        const int column = threadIdx.x % 4 * 4;
        const long long top = chunk * CHUNK_ROWS + row;
        const int rows = columns.source_rows - int(top);
        const float *origin = columns.source + top * columns.source_pitch + left + column;
        const auto target = copy_target(buffer + place(row, column));

#pragma unroll
        for (int turn = 0; turn < CHUNK_ROWS / 8; turn++) {
            const int down = turn / 2 * TILE_ROWS + turn % 2 * 2;
#pragma unroll
            for (int across = 0; across < 4; across += PIECE)
                copy_async<PIECE>(target, place(down, 0) + across, origin + across,
                                  down < rows && left + column + across < columns.count, policy);
            move_down(origin, turn % 2 ? TILE_ROWS - 2 : 2, columns.source_pitch);
        }
    }

    /* A fetched chunk, transposed: each column is a line. */
    __device__ Lines<CHUNK_ROWS> read(const float *buffer) const {
        buffer += place(own_row(), own_column());
        Lines<CHUNK_ROWS> lines;
#pragma unroll
        for (int step = 0; step < CHUNK_ROWS / 4; step++) {
            const Floats<2> pair = load<2>(buffer + place(below(step), 0));
            lines[place_in_lines(0, step)] = pair[0];
            lines[place_in_lines(1, step)] = pair[1];
        }
        return lines;
    }

    __device__ void write(int chunk, const Lines<CHUNK_ROWS> &lines, CachePolicy policy) const {
        const long long top = chunk * CHUNK_ROWS + own_row();
        const int count = columns.count - left - own_column();
        const int rows = count > 0 ? columns.target_rows - int(top) : 0;
        float *origin = columns.target + top * columns.target_pitch + left + own_column();
#pragma unroll
        for (int step = 0; step < CHUNK_ROWS / 4; step++) {
            const Floats<2> pair = {lines[place_in_lines(0, step)], lines[place_in_lines(1, step)]};
            store_leading<ALIGNED>(below(step) < rows, origin, pair, ALIGNED ? 2 : count, policy);
            move_down(origin, below(step + 1) - below(step), columns.target_pitch);
        }
    }

  private:
    __device__ static int own_row() {
        return threadIdx.x % 4 * 4;
    }

    __device__ static int own_column() {
        return threadIdx.x % WARP_SIZE / 4 * 2;
    }

    /* How far a thread's row number `step` lies below its first. */
    __device__ static constexpr int below(int step) {
        return step / 4 * TILE_ROWS + step % 4;
    }

    /* The rows that a warp reads together lie side by side, swizzled against bank conflicts. */
    __device__ static constexpr int place(int row, int column) {
        return (row / TILE_ROWS * TILE_ROWS + row % 4 * 4 + row / 4 % 4) * STRIP_COLUMNS + (column ^ (row & 8));
    }
};

} // namespace qr
