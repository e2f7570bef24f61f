/* The one exchange that a panel needs per column: sums over all its rows, and a copy of the row that holds the head. */
#pragma once

#include "cluster_instructions.cuh"
#include "problem.cuh"

namespace qr {

/* What a lane learns about the column that it speaks for. */
struct ColumnSum {
    float sum;
    float head;
};

/* For a panel whose rows are spread over the WARPS warps of each of the BLOCKS blocks of a cluster. Every warp adds in
 * the same order, so all get the same bits.
 *
 * Rounds use two sets of buffers in turn. Nobody can begin round r + 2 before everybody has given to round r + 1, and
 * so has finished reading round r: one barrier per round is enough. */
template <int WARPS, int BLOCKS>
class ColumnSums {
  public:
    /* In both arrays, the head row follows the partial sums. */
    struct alignas(16) Shared {
        float of_warps[2][WARPS + 1][PANEL_WIDTH];
        float of_blocks[2][BLOCKS + 1][PANEL_WIDTH];
        Inbox inboxes[2];
    };

    __device__ ColumnSums(Shared &shared, int own_column) : shared(shared), own_column(own_column) {
        if constexpr (BLOCKS > 1) {
            if (threadIdx.x < 2)
                shared.inboxes[threadIdx.x].open();
            cluster_barrier();
        }
    }

    /* Where the threads that hold the head row, which are in the cluster's first block, put it before `exchange`. */
    __device__ float *head_row(unsigned round) {
        return shared.of_warps[round % 2][WARPS];
    }

    /* Rounds count up from 0. */
    __device__ ColumnSum exchange(unsigned round, float warp_sum) {
        auto &of_warps = shared.of_warps[round % 2];
        of_warps[threadIdx.x / WARP_SIZE][own_column] = warp_sum;
        __syncthreads();

        if constexpr (BLOCKS == 1) {
            return {add_rows<WARPS, 1>(&of_warps[0][own_column])[0], of_warps[WARPS][own_column]};
        } else {
            auto &of_blocks = shared.of_blocks[round % 2];
            send_to_cluster(round % 2);
            shared.inboxes[round % 2].await(round / 2);
            return {add_rows<BLOCKS, 1>(&of_blocks[0][own_column])[0], of_blocks[BLOCKS][own_column]};
        }
    }

  private:
    /* Adds up COUNT neighbouring columns, as a tree. */
    template <int ROWS, int COUNT>
    __device__ static Floats<COUNT> add_rows(const float *top) {
        if constexpr (ROWS == 1) {
            return load<COUNT>(top);
        } else {
            Floats<COUNT> sums = add_rows<ROWS / 2, COUNT>(top);
            sums += add_rows<ROWS - ROWS / 2, COUNT>(top + ROWS / 2 * PANEL_WIDTH);
            return sums;
        }
    }

    /* A thread adds up four columns for one receiver. */
    __device__ void send_to_cluster(int set) {
        constexpr int QUADS = PANEL_WIDTH / 4;
        static_assert(BLOCKS * QUADS <= WARPS * WARP_SIZE);
        auto &of_warps = shared.of_warps[set];
        auto &of_blocks = shared.of_blocks[set];
        auto &inbox = shared.inboxes[set];
        const int rank = blockIdx.x % BLOCKS;
        const int receiver = threadIdx.x / QUADS;
        const int column = threadIdx.x % QUADS * 4;

        if (receiver < BLOCKS) {
            const Quad heads = load<4>(&of_warps[WARPS][column]);
            inbox.send(&of_blocks[rank][column], receiver, add_rows<WARPS, 4>(&of_warps[0][column]));
            if (rank == 0)
                inbox.send(&of_blocks[BLOCKS][column], receiver, heads);
        }
        if (threadIdx.x == WARPS * WARP_SIZE - 1)
            inbox.expect(sizeof(of_blocks));
    }

    Shared &shared;
    const int own_column;
};

} // namespace qr
