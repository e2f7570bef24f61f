/* How a block of reflectors is kept for the tensor cores.
 *
 * A block is a few panels of 32 reflectors. Panel j is I - V_j T_j V_j^T, in compact WY form. The T of the whole block
 * is never formed: the products G_ij = V_i^T V_j, for i < j, couple the panels instead. With W = V^T C,
 *
 *     Q^T C = C - V Z,  Z_j = T_j^T (W_j - sum over i < j of G_ij^T Z_i),
 *     Q C   = C - V Z,  Z_i = T_i (W_i - sum over j > i of G_ij Z_j).
 *
 * So V is the only tall factor, and the same data serves both directions. */
#pragma once

#include "halves.cuh"

namespace qr {

constexpr int PANEL_WIDTH = 32;
constexpr int SQUARE_FLOATS = PANEL_WIDTH * PANEL_WIDTH;

/* Of a tile's rows, lane 4 g + t works on 4 t to 4 t + 3. V holds the first two of these in the tile's first
 * group, and the others in its second, which is how the tensor cores pair them with the lane's own. */
constexpr int TILE_ROWS = 16;

/* An update takes V in chunks, so V ends with zeros up to a multiple of this many rows. */
constexpr int CHUNK_ROWS = 64;

/* Where T_j lies among a block's couplings when i = j, and G_ij when i < j. */
__device__ constexpr int coupling_index(unsigned i, unsigned j) {
    return j * (j + 1) / 2 + i;
}

/* The factors hold a panel's reflectors in another order: number 4 g + c has place 8 c + g. That is how the lanes of
 * panel.cuh have them, so a warp stores whole cores. */
__device__ constexpr int place_of_reflector(unsigned reflector) {
    return reflector / PANEL_WIDTH * PANEL_WIDTH + reflector % 4 * 8 + reflector % PANEL_WIDTH / 4;
}

__device__ constexpr int reflector_at(unsigned place) {
    return place / PANEL_WIDTH * PANEL_WIDTH + place % 8 * 4 + place % PANEL_WIDTH / 8;
}

/* In global memory: the couplings, then V with its ones and zeros written out, from the block's top row on. */
struct BlockFactors {
    float *data;
    int width; /* Whole panels. A missing reflector has zeros in T. */

    __device__ SplitMatrix<PANEL_WIDTH> coupling(int i, int j) const {
        return {data + coupling_index(i, j) * SQUARE_FLOATS};
    }

    /* V is a matrix per chunk. This is the one that holds `row`, a multiple of 8, from that row on. */
    __device__ SplitMatrix<CHUNK_ROWS> v_from(unsigned row) const {
        const SplitMatrix<CHUNK_ROWS> first = {data + coupling_index(0, width / PANEL_WIDTH) * SQUARE_FLOATS};
        return {first.core(row % CHUNK_ROWS / 8, 0) + row / CHUNK_ROWS * CHUNK_ROWS * width};
    }
};

} // namespace qr
