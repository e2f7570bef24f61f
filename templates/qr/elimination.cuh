/* The 32 column steps that factor a panel in registers, and the panel's T.
 *
 * Every step is the same rank-one update of the whole panel, with one exchange between the warps. A finished column
 * stays in its registers, with weight 0. Its product with each later pivot is summed like any other's, and T follows
 * from those products, so it costs no pass over the rows. */
#pragma once

#include "column_sums.cuh"
#include "householder.cuh"
#include "panel.cuh"

namespace qr {

/* What the steps leave in shared memory. */
struct Steps {
    Reflector *reflectors;
    float *weights; /* 32 x 32: by step, and by the place of each earlier column, the weight that it was spared. */
    int count;

    /* Column `j` of T, in the rows that make up a group of the factors: see place_of_reflector. Up to the reflectors'
     * scales, T is the inverse of the unit triangle of the weights. A team solves for a column by back substitution. */
    __device__ Floats<8> triangle(int group, int j) const {
        Floats<8> column;
#pragma unroll
        for (int down = 0; down < 8; down++)
            column[down] = 4 * down + group == j && j < count;

#pragma unroll
        for (int down = 7; down >= 0; down--) {
#pragma unroll
            for (int member = 3; member >= (down == 0); member--) {
                const float *row = weights + min(4 * down + member, count - 1) * PANEL_WIDTH + 8 * group;
                const Quad quads[2] = {load<4>(row), load<4>(row + 4)};
                const float known = __shfl_sync(WHOLE_WARP, column[down], member, 4);
#pragma unroll
                for (int above = down; above >= 0; above--)
                    column[above] = fmaf(-known, quads[above / 4][above % 4], column[above]);
            }
        }

        const float lead = reflectors[min(j, count - 1)].lead;
#pragma unroll
        for (int down = 0; down < 8; down++)
            column[down] *= reflectors[min(4 * down + group, count - 1)].y_factor() * lead;
        return column;
    }
};

/* Only the first LIVE tiles of each warp take part. */
template <int TILES, int LIVE, typename Group, int BLOCKS>
class Elimination {
    static constexpr int ROWS = 4 * LIVE;
    static_assert(Group::WARPS * TILE_ROWS >= PANEL_WIDTH, "the triangle must lie in the warps' first tiles");

  public:
    /* This warp's first tile begins `depth` rows below the panel's first diagonal element. */
    __device__ Elimination(Panel<TILES> &panel, ColumnSums<Group, BLOCKS> &exchanges, const Steps &steps, int depth)
        : panel(panel), exchanges(exchanges), steps(steps), top(depth + panel.first_row()) {
    }

    /* Registers cannot be indexed at run time, so a team's four steps are unrolled. */
    __device__ void run() {
#pragma unroll 1
        for (int first = 0; first < steps.count; first += 4) {
            eliminate<0>(first);
            eliminate<1>(first);
            eliminate<2>(first);
            eliminate<3>(first);
        }
    }

  private:
    /* Whether number `i` of the four rows or columns from `own` on lies beyond number C of those from `first` on. */
    template <int C>
    __device__ static bool is_beyond(int own, int i, int first) {
        return i > C ? own >= first : own > first;
    }

    /* Shuffles take more instructions than a trip through shared memory, but less time. */
    template <int C>
    __device__ Floats<ROWS> share_tail(int first) const {
        Floats<ROWS> x;
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            x[i] = __shfl_sync(WHOLE_WARP, panel.rows[i][C], first + lane % 4);
#pragma unroll
        for (int i = 0; i < 4; i++)
            x[i] = is_beyond<C>(top, i, first) ? x[i] : 0;
        return x;
    }

    __device__ Quad multiply_by_tail(const Floats<ROWS> &x) const {
        Quad products = {};
#pragma unroll
        for (int i = 0; i < ROWS; i++)
#pragma unroll
            for (int c = 0; c < 4; c++)
                products[c] = fmaf(x[i], panel.rows[i][c], products[c]);
        return products;
    }

    /* The pivot is column C of the team that holds column `first`, and its head is row C of a lane's. */
    template <int C>
    __device__ void eliminate(int first) {
        const int pivot = first + C;
        Floats<ROWS> x = share_tail<C>(first);
        store_shared_if(top == first, exchanges.head_row(C % 2) + left, panel.rows[C]);
        exchanges.exchange(C % 2, C / 2, panel.team_sum(multiply_by_tail(x)));

        const StepSums sums = exchanges.read(C % 2, pivot);
        const Quad products = panel.from_owners(sums.own_sum);
        const Reflector reflector = make_reflector(sums.pivot_head, sums.pivot_sum);
        Quad weights;
#pragma unroll
        for (int c = 0; c < 4; c++)
            weights[c] = select(is_beyond<C>(left, c, first), reflector.weight(sums.heads[c], products[c]), 0);

        const float spared = select(lane < pivot, reflector.weight(sums.own_head, sums.own_sum), 0);
        store_shared_if(Group::thread() < WARP_SIZE, steps.weights + pivot * PANEL_WIDTH + place_of_reflector(lane),
                        spared);
        if (Group::thread() == WARP_SIZE)
            steps.reflectors[pivot] = reflector;

        x[C] = top == first ? reflector.lead : x[C];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
#pragma unroll
            for (int c = 0; c < 4; c++)
                panel.rows[i][c] = fmaf(-weights[c], x[i], panel.rows[i][c]);
    }

    Panel<TILES> &panel;
    ColumnSums<Group, BLOCKS> &exchanges;
    const Steps steps;
    const int top;
    const int lane = threadIdx.x % WARP_SIZE;
    const int left = Panel<TILES>::first_column();
};

} // namespace qr
