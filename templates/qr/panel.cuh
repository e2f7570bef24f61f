/* A warp's rows of a panel of 32 columns, in registers, and the products that apply an earlier panel to them.
 *
 * A warp is 8 teams of 4 neighbouring lanes. A team holds 4 neighbouring columns, and each member 4 rows of them in
 * every tile. That layout suits the column steps of elimination.cuh, and it is also the tensor cores' layout for the
 * transposed panel, so the numbers never move between the two. */
#pragma once

#include "square_sums.cuh"

namespace qr {

template <int TILES>
struct Panel {
    static constexpr int ROWS = 4 * TILES;

    Quad rows[ROWS];

    __device__ static int first_column() {
        return threadIdx.x % WARP_SIZE / 4 * 4;
    }

    __device__ static int first_row() {
        return threadIdx.x % 4 * 4;
    }

    /* For each of this thread's columns, what the lane of that number passes. */
    __device__ static Quad from_owners(float value) {
        Quad values;
#pragma unroll
        for (int c = 0; c < 4; c++)
            values[c] = __shfl_sync(WHOLE_WARP, value, c, 4);
        return values;
    }

    /* The sum over the team for the column that has this lane's number. */
    __device__ static float team_sum(Quad values) {
        const float even = trade(values[0], values[2], 2);
        const float odd = trade(values[1], values[3], 2);
        return trade(even, odd, 1);
    }

    __device__ float own_norm() const {
        Quad norms = {};
#pragma unroll
        for (int i = 0; i < ROWS; i++)
#pragma unroll
            for (int c = 0; c < 4; c++)
                norms[c] += fabsf(rows[i][c]);
        return team_sum(norms);
    }

    __device__ void scale_columns(Quad factors) {
#pragma unroll
        for (int i = 0; i < ROWS; i++)
#pragma unroll
            for (int c = 0; c < 4; c++)
                rows[i][c] *= factors[c];
    }

    /* Moves every tile up by one, and clears the last. */
    __device__ void drop_first_tile() {
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            rows[i] = i + 4 < ROWS ? rows[(i + 4) % ROWS] : Quad{};
    }

    /* The way back, which clears the first. */
    __device__ void restore_first_tile() {
#pragma unroll
        for (int i = ROWS - 1; i >= 0; i--)
            rows[i] = i >= 4 ? rows[(i + ROWS - 4) % ROWS] : Quad{};
    }

    /* Every team's columns 2 `half` and 2 `half` + 1 of a tile, as the rows of a left factor. */
    __device__ LeftHalves transposed(int tile, int half) const {
        Floats<8> values;
#pragma unroll
        for (int i = 0; i < 8; i++)
            values[i] = rows[4 * tile + i / 4 * 2 + i % 2][2 * half + i / 2 % 2];
        return LeftHalves(values);
    }

    /* C -= V Z. Calls `done` with each tile of `v` once the warp has read it. */
    template <typename Callback>
    __device__ void subtract(const SplitMatrix<TILES * TILE_ROWS> &v, const LeftHalves (&z)[2][2], Callback done) {
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
#pragma unroll
            for (int group = 0; group < 2; group++) {
                const RightHalves right[2] = {v.template load_shared<true>(0, 2 * tile + group),
                                              v.template load_shared<true>(1, 2 * tile + group)};
#pragma unroll
                for (int half = 0; half < 2; half++) {
                    const Quad product = multiply(z[half], right);
#pragma unroll
                    for (int i = 0; i < 4; i++) {
                        float &element = rows[4 * tile + 2 * group + i % 2][2 * half + i / 2];
                        element = fmaf(product[i], -1 / FACTOR_SCALE, element);
                    }
                }
            }
            done(tile);
        }
    }

  private:
    /* Partners, `distance` lanes apart, each keep one of two columns and give the other away. */
    __device__ static float trade(float lower, float upper, int distance) {
        const bool keeps_upper = threadIdx.x & distance;
        const float given = select(keeps_upper, lower, upper);
        return select(keeps_upper, upper, lower) + __shfl_xor_sync(WHOLE_WARP, given, distance);
    }
};

/* This warp's terms of C^T V, times FACTOR_SCALE. `v` holds its tiles of one panel in shared memory, and `transposed`
 * gives C's as Panel does. Calls `done` with each tile of `v` once the warp has read it. */
template <int TILES, typename Source, typename Callback>
__device__ Square project(const SplitMatrix<TILES * TILE_ROWS> &v, Source transposed, Callback done) {
    Quad small[8] = {};
    Quad large[8] = {};
#pragma unroll
    for (int tile = 0; tile < TILES; tile++) {
        const LeftHalves left[2] = {transposed(tile, 0), transposed(tile, 1)};
#pragma unroll
        for (int eighth = 0; eighth < 4; eighth++) {
            const RightHalves right = v.template load_shared<false>(tile, eighth);
#pragma unroll
            for (int half = 0; half < 2; half++) {
                warp_multiply(small[4 * half + eighth], left[half].low, right.high);
                warp_multiply(large[4 * half + eighth], left[half].high, right.high);
                warp_multiply(small[4 * half + eighth], left[half].high, right.low);
            }
        }
        done(tile);
    }

    Square sums;
#pragma unroll
    for (int quad = 0; quad < 8; quad++) {
        large[quad] += small[quad];
        sums.set_part(4 * quad, large[quad]);
    }
    return sums;
}

/* Undoes the scale that a factor has left on half a product, and makes a left factor of it. */
__device__ inline void split_half(LeftHalves (&left)[2], const Floats<16> &product) {
#pragma unroll
    for (int step = 0; step < 2; step++)
        left[step] = LeftHalves(product.part<8>(8 * step) * (1 / FACTOR_SCALE));
}

} // namespace qr
