/* The 32 column steps that factor a panel in registers.
 *
 * Every step is the same rank-one update of the whole panel, with one exchange between the warps. A column that
 * becomes the pivot moves to shared memory, which is how it reaches the other lanes, and where it waits to be written
 * out. Its registers go on as its column of Y = V T^T, which a later reflector changes just as it changes a column of
 * the matrix. The weights of those changes are T's elements, so T costs no pass of its own. */
#pragma once

#include "column_sums.cuh"
#include "householder.cuh"
#include "panel.cuh"

namespace qr {

/* What the steps leave in shared memory. */
template <int TILES>
struct Pivots {
    static constexpr int PITCH = TILES * TILE_ROWS + 4; /* Padded against bank conflicts. */

    float *columns;        /* This warp's rows of each column, as it stood when it was the pivot. */
    float *weights;        /* 32 x 32: by step, the multiple of the pivot that each column lost. */
    Reflector *reflectors; /* By step. */

    __device__ float *at(int column, int tile) const {
        return columns + column * PITCH + tile * TILE_ROWS;
    }

    /* Column `j` of T, in the rows that make up a group of the factors: see place_of_reflector. */
    __device__ Floats<8> triangle(int group, int j) const {
        const Reflector later = reflectors[j];
        Floats<8> elements;
#pragma unroll
        for (int down = 0; down < 8; down++) {
            const int i = 4 * down + group;
            const float above = -reflectors[min(i, j)].y_factor() * weights[j * PANEL_WIDTH + i] * later.lead;
            elements[down] = i < j ? above : i == j ? later.tau() : 0;
        }
        return elements;
    }
};

/* Only the first LIVE tiles of each warp take part. */
template <int TILES, int LIVE, int WARPS, int BLOCKS>
class Elimination {
    static constexpr int ROWS = 4 * LIVE;
    static_assert(WARPS * TILE_ROWS >= PANEL_WIDTH, "the triangle must lie in the warps' first tiles");

  public:
    /* This warp's first tile begins `depth` rows below the panel's first diagonal element. */
    __device__ Elimination(Panel<TILES> &panel, ColumnSums<WARPS, BLOCKS> &sums, const Pivots<TILES> &pivots, int depth)
        : panel(panel), sums(sums), pivots(pivots), top(depth + panel.first_row()) {
    }

    /* `steps` is a multiple of 4. Registers cannot be indexed at run time, so a team's four steps are unrolled. */
    __device__ void run(int steps) {
        publish<0>(0);
#pragma unroll 1
        for (int pivot = 0; pivot < steps; pivot += 4) {
            eliminate<0>(pivot);
            eliminate<1>(pivot + 1);
            eliminate<2>(pivot + 2);
            eliminate<3>(pivot + 3);
        }
    }

  private:
    /* Here and below, C is pivot % 4: the pivot's place in its team, and the head's among a lane's rows. */
    template <int C>
    __device__ void publish(int pivot) {
#pragma unroll
        for (int i = 0; i < ROWS; i += 4)
            store_shared_if(left + C == pivot, pivots.at(pivot, i / 4) + panel.first_row(),
                            {panel.rows[i][C], panel.rows[i + 1][C], panel.rows[i + 2][C], panel.rows[i + 3][C]});
    }

    __device__ Floats<ROWS> read_tail(int pivot) const {
        __syncwarp();
        Floats<ROWS> x;
#pragma unroll
        for (int i = 0; i < ROWS; i += 4)
            x.set_part(i, load<4>(pivots.at(pivot, i / 4) + panel.first_row()));
#pragma unroll
        for (int i = 0; i < 4; i++)
            x[i] = top + i > pivot ? x[i] : 0;
        return x;
    }

    /* Returns the product of the tail with the column that has this lane's number. */
    template <int C>
    __device__ float multiply_by_tail(int pivot, const Floats<ROWS> &x) {
        store_shared_if(top + C == pivot, sums.head_row_to_give(C % 2) + left, panel.rows[C]);

        /* The first tile goes last, since it has to wait for its mask. */
        Quad products = {};
#pragma unroll
        for (int turn = 4; turn < ROWS + 4; turn++)
#pragma unroll
            for (int c = 0; c < 4; c++)
                products[c] = fmaf(x[turn % ROWS], panel.rows[turn % ROWS][c], products[c]);
        return sums.exchange(C % 2, C / 2, panel.team_sum(products));
    }

    template <int C>
    __device__ void eliminate(int pivot) {
        Floats<ROWS> x = read_tail(pivot);
        const float own_product = multiply_by_tail<C>(pivot, x);
        const float *head_row = sums.head_row(C % 2);
        const Reflector reflector = make_reflector(head_row[pivot], __shfl_sync(WHOLE_WARP, own_product, pivot));

        const Quad heads = load<4>(head_row + left);
        const Quad products = panel.from_owners(own_product);
        Quad weights;
#pragma unroll
        for (int c = 0; c < 4; c++)
            weights[c] = reflector.weight(heads[c], products[c]);

        /* The pivot's registers become x, a multiple of its column of Y. */
        const bool holds_pivot = left + C == pivot;
        weights[C] = holds_pivot ? 0 : weights[C];
        x[C] = top + C == pivot ? reflector.lead : x[C];
#pragma unroll
        for (int i = 0; i < 4; i++)
            panel.rows[i][C] = holds_pivot ? x[i] : panel.rows[i][C];

        /* The next pivot goes first, and travels while the other columns are updated. */
        subtract((C + 1) % 4, weights, x);
        publish<(C + 1) % 4>(pivot + 1);
        subtract((C + 2) % 4, weights, x);
        subtract((C + 3) % 4, weights, x);
        subtract(C, weights, x);

        store_shared_if(threadIdx.x == left, pivots.weights + pivot * PANEL_WIDTH + left, weights);
        if (threadIdx.x == WARP_SIZE)
            pivots.reflectors[pivot] = reflector;
    }

    __device__ void subtract(int c, const Quad &weights, const Floats<ROWS> &x) {
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            panel.rows[i][c] = fmaf(-weights[c], x[i], panel.rows[i][c]);
    }

    Panel<TILES> &panel;
    ColumnSums<WARPS, BLOCKS> &sums;
    const Pivots<TILES> pivots;
    const int top;
    const int left = Panel<TILES>::first_column();
};

} // namespace qr
