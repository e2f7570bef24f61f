/* The one exchange that a panel needs per column: sums over all its rows, and a copy of the row that holds the head. */
#pragma once

#include "cluster_instructions.cuh"
#include "factors.cuh"
#include "warp_group.cuh"

namespace qr {

/* For a panel whose rows are spread over a group of warps in each of the BLOCKS blocks of a cluster. A lane speaks for
 * the column of its own number. Every warp adds in the same order, so all get the same bits.
 *
 * Successive rounds use different sets of buffers. Nobody can begin round r + 2 before everybody has given to round
 * r + 1, and so has finished reading round r: one barrier per round is enough. */
template <typename Group, int BLOCKS>
class alignas(16) ColumnSums {
    static constexpr int WARPS = Group::WARPS;
    static constexpr int TERMS = BLOCKS == 1 ? WARPS : BLOCKS;

  public:
    static constexpr int SETS = 3;

    /* The cluster passes a barrier between this and the first round. */
    __device__ void open() {
        if constexpr (BLOCKS > 1) {
            if (Group::thread() < SETS)
                inboxes[Group::thread()].open();
            if (Group::thread() < PANEL_WIDTH)
                for (int set = 0; set < SETS; set++)
                    head_row_to_give(set)[Group::thread()] = 0;
        }
    }

    /* Where the threads that hold the head row, which are in the cluster's first block, put it before `exchange`. */
    __device__ float *head_row_to_give(int set) {
        return of_warps[set][WARPS];
    }

    /* Where every thread finds it afterwards. */
    __device__ const float *head_row(int set) const {
        return BLOCKS == 1 ? of_warps[set][WARPS] : of_blocks[set][BLOCKS];
    }

    /* `uses` counts the earlier rounds of this set; only its parity matters. */
    __device__ float exchange(int set, int uses, float warp_sum) {
        const int lane = threadIdx.x % WARP_SIZE;
        of_warps[set][Group::thread() / WARP_SIZE][lane] = warp_sum;
        Group::synchronise();

        if constexpr (BLOCKS > 1) {
            send_to_cluster(set);
            inboxes[set].await(uses);
        }
        return add_terms(set, lane);
    }

    /* After an exchange, the sum of another lane. A few terms are added again sooner than a shuffle arrives. */
    __device__ float of_column(int set, int column, float own_sum) const {
        return TERMS <= 4 ? add_terms(set, column) : __shfl_sync(WHOLE_WARP, own_sum, column);
    }

  private:
    __device__ float add_terms(int set, int column) const {
        return add_rows<TERMS, 1, PANEL_WIDTH>((BLOCKS == 1 ? of_warps[set][0] : of_blocks[set][0]) + column)[0];
    }

    /* A thread adds up four columns for one receiver. */
    __device__ void send_to_cluster(int set) {
        constexpr int QUADS = PANEL_WIDTH / 4;
        static_assert(BLOCKS * QUADS <= WARPS * WARP_SIZE);
        const int rank = blockIdx.x % BLOCKS;
        const int receiver = Group::thread() / QUADS;
        const int column = Group::thread() % QUADS * 4;

        if (receiver < BLOCKS) {
            const Quad heads = load<4>(&of_warps[set][WARPS][column]);
            const Quad sums = add_rows<WARPS, 4, PANEL_WIDTH>(&of_warps[set][0][column]);
            inboxes[set].send(&of_blocks[set][rank][column], receiver, sums);
            if (rank == 0)
                inboxes[set].send(&of_blocks[set][BLOCKS][column], receiver, heads);
        }
        if (Group::thread() == WARPS * WARP_SIZE - 1)
            inboxes[set].expect(sizeof(of_blocks[set]));
    }

    /* In both arrays, the head row follows the partial sums. */
    float of_warps[SETS][WARPS + 1][PANEL_WIDTH];
    float of_blocks[SETS][BLOCKS + 1][PANEL_WIDTH];
    Inbox inboxes[SETS];
};

} // namespace qr
