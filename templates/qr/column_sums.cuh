/* The one exchange that a panel needs per column: sums over all its rows, and a copy of the row that holds the head. */
#pragma once

#include "cluster_instructions.cuh"
#include "factors.cuh"
#include "warp_group.cuh"

namespace qr {

/* What a lane learns in a column step: of its team's four columns, of the one that it speaks for, and of the pivot. */
struct StepSums {
    Quad heads;
    float own_head;
    float own_sum;
    float pivot_head;
    float pivot_sum;
};

/* For a panel whose rows are spread over a group of warps in each of the BLOCKS blocks of a cluster. A lane speaks for
 * the column of its own number. Every warp adds in the same order, so all get the same bits.
 *
 * Successive rounds use different sets of buffers. Nobody can begin round r + 2 before everybody has given to round
 * r + 1, and so has finished reading round r: one barrier per round is enough. */
template <typename Group, int BLOCKS>
class alignas(16) ColumnSums {
    static constexpr int WARPS = Group::WARPS;

  public:
    static constexpr int SETS = 3;

    /* The cluster passes a barrier between this and the first round. */
    __device__ void open() {
        if constexpr (BLOCKS > 1) {
            if (Group::thread() < SETS)
                inboxes[Group::thread()].open();
            if (Group::thread() < PANEL_WIDTH)
                for (int set = 0; set < SETS; set++)
                    given_heads[set][Group::thread()] = 0;
        }
    }

    /* Where the threads that hold the head row, which are in the cluster's first block, put it before `exchange`. */
    __device__ float *head_row(int set) {
        return given_heads[set];
    }

    /* `uses` counts the earlier rounds of this set; only its parity matters. */
    __device__ void exchange(int set, int uses, float warp_sum) {
        const int warp = Group::thread() / WARP_SIZE;
        of_warps[set][BLOCKS == 1 ? lane() * WARPS + warp : warp * PANEL_WIDTH + lane()] = warp_sum;
        Group::synchronise();

        if constexpr (BLOCKS > 1) {
            send_to_cluster(set);
            inboxes[set].await(uses);
        }
    }

    __device__ float sum(int set, int column) const {
        Floats<BLOCKS == 1 ? WARPS : BLOCKS> terms;
        if constexpr (BLOCKS == 1) {
            constexpr int RUN = WARPS < 4 ? WARPS : 4;
#pragma unroll
            for (int warp = 0; warp < WARPS; warp += RUN)
                terms.set_part(warp, load_in_order<RUN>(&of_warps[set][column * WARPS + warp]));
        } else {
#pragma unroll
            for (int block = 0; block < BLOCKS; block++)
                terms[block] = load_in_order<1>(&of_blocks[set][block][column])[0];
        }
        return add_rows < BLOCKS == 1 ? WARPS : BLOCKS, 1, 1 > (terms.at)[0];
    }

    /* The next step waits on the pivot's sum. That is read last, or the compiler puts off the other loads until the
     * reflector is known, and their latency adds to its own. */
    __device__ StepSums read(int set, int pivot) const {
        const float *heads = BLOCKS == 1 ? given_heads[set] : of_blocks[set][BLOCKS];
        StepSums sums;
        sums.heads = load_in_order<4>(heads + lane() / 4 * 4);
        sums.own_head = load_in_order<1>(heads + lane())[0];
        sums.pivot_head = load_in_order<1>(heads + pivot)[0];
        sums.own_sum = sum(set, lane());
        sums.pivot_sum = BLOCKS <= 2 ? sum(set, pivot) : __shfl_sync(WHOLE_WARP, sums.own_sum, pivot);
        return sums;
    }

  private:
    __device__ static int lane() {
        return threadIdx.x % WARP_SIZE;
    }

    /* A thread adds up four columns for one receiver. */
    __device__ void send_to_cluster(int set) {
        constexpr int QUADS = PANEL_WIDTH / 4;
        static_assert(BLOCKS * QUADS <= Group::THREADS);
        const int rank = blockIdx.x % BLOCKS;
        const int receiver = Group::thread() / QUADS;
        const int column = Group::thread() % QUADS * 4;

        const Quad sums = add_rows<WARPS, 4, PANEL_WIDTH>(&of_warps[set][column]);
        const Quad heads = load<4>(&given_heads[set][column]);
        const bool sends = BLOCKS * QUADS == Group::THREADS || receiver < BLOCKS;
        inboxes[set].send(&of_blocks[set][rank][column], receiver % BLOCKS, sums, sends);
        inboxes[set].send(&of_blocks[set][BLOCKS][column], receiver % BLOCKS, heads, sends && rank == 0);
        if (Group::thread() == Group::THREADS - 1)
            inboxes[set].expect(sizeof(of_blocks[set]));
    }

    /* By column in a lone block, where a lane adds a column's terms, and by warp in a cluster. */
    float of_warps[SETS][WARPS * PANEL_WIDTH];
    float given_heads[SETS][PANEL_WIDTH];
    float of_blocks[SETS][BLOCKS + 1][PANEL_WIDTH]; /* The head row follows the partial sums. */
    Inbox inboxes[SETS];
};

} // namespace qr
