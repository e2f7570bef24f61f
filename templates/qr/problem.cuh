/* Where one matrix of the batch keeps its data.
 *
 * The blocked algorithm holds the product of a block's reflectors as Q^T = I - Y V^T. This is the compact WY form with
 * its triangular factor multiplied in, Y = V T^T. Appending a panel P to the block gives Y = [P^T Y, Y_P]: the earlier
 * columns of Y are reflected like any column of the matrix, so no kernel ever forms T. */
#pragma once

#include "instructions.cuh"

namespace qr {

/* A lane per column. */
constexpr int PANEL_WIDTH = WARP_SIZE;

/* Offsets within a matrix fit in an int, since n is at most 8192; those between matrices do not. */
struct Matrix {
    const float *source; /* n x n: the input until a step has written every column that is left, then `h`. */
    float *h;            /* n x n. */
    int n;

    /* For a step that begins at row and column `first`. */
    __device__ Matrix(const float *a, float *h, int n, long long index, int first)
        : source((first == 0 ? a : h) + index * n * n), h(h + index * n * n), n(n) {
    }
};

/* The factors of the current block of `width` reflectors, as the tensor cores want them: in halves (see halves.cuh),
 * and with the index that products sum over innermost. Rows count from the top of the matrix. Those above the block are
 * unused, and V has zeros from row n on. */
struct BlockFactors {
    int width;
    int rows; /* n, rounded up to a multiple of 32. */
    float *v; /* width x rows: V transposed, with its ones and zeros written out. */
    float *y; /* rows x width. */

    __device__ BlockFactors(float *scratch, int n, int width, long long index)
        : width(width), rows((n + 31) / 32 * 32), v(scratch + index * 2 * width * rows), y(v + width * rows) {
    }

    /* The start of `row` among the reflectors from `first` on. */
    __device__ float *v_at(int first, int row) const {
        return v + first % width * rows + row;
    }

    __device__ float *y_at(int first, int row) const {
        return y + row * width + first % width;
    }

    /* Zeros the panel at `first` in the block's rows above it, a square of 32 x 32 after another. `threads` threads
     * share the work. */
    __device__ void clear_above(int first, int thread, int threads) const {
        const int block_top = first - first % width;
        for (int quad = thread; quad < (first - block_top) * 8; quad += threads) {
            const int line = quad / 8;
            store_global(v_at(first, block_top + line / 32 * 32) + line % 32 * rows + quad % 8 * 4, Quad{});
            store_global(y_at(first, block_top + line) + quad % 8 * 4, Quad{});
        }
    }
};

} // namespace qr
