/* Adds up a product of 32 x 32 over a group of warps, and the blocks of a cluster. */
#pragma once

#include "cluster_instructions.cuh"
#include "factors.cuh"
#include "warp_group.cuh"

namespace qr {

/* A lane's share of 32 x 32, as the tensor cores leave it: two halves of 16 rows, each in four results of 16 x 8. */
using Square = Floats<SQUARE_FLOATS / WARP_SIZE>;

/* How many sums a thread has been through. */
struct Rounds {
    unsigned sums = 0;
    unsigned totals = 0;
};

/* Lives in shared memory. Every quad is added up by one thread of one block. As in ColumnSums, the blocks' terms land
 * in two sets of buffers in turn. */
template <typename Group, int BLOCKS>
class alignas(16) SquareSums {
    static constexpr int WARPS = Group::WARPS;
    static constexpr int THREADS = Group::THREADS;
    static constexpr int QUADS = SQUARE_FLOATS / 4;
    static constexpr int OWN_QUADS = QUADS / BLOCKS;

  public:
    /* Quad q of lane l is number 32 q + l. Between sums, the group may use this room as it likes. */
    float total[QUADS][4];

    /* The cluster passes a barrier between this and the first sum. */
    __device__ void open() {
        if constexpr (BLOCKS > 1) {
            if (Group::thread() == 0) {
                terms_inboxes[0].open();
                terms_inboxes[1].open();
                total_inbox.open();
            }
        }
    }

    /* Calls `use` with the number and the sum of each quad, in one thread of the cluster. The group passes a barrier
     * before its next sum. */
    template <typename User>
    __device__ void add(const Square &own, Rounds &rounds, User use) {
#pragma unroll
        for (int quad = 0; quad < QUADS / WARP_SIZE; quad++)
            store_shared(of_warps[Group::thread() / WARP_SIZE][quad * WARP_SIZE + threadIdx.x % WARP_SIZE],
                         own.part(4 * quad));
        Group::synchronise();

        const int rank = blockIdx.x % BLOCKS;
        const int set = rounds.sums % 2;
#pragma unroll
        for (int first = 0; first < QUADS; first += THREADS) {
            const int quad = first + Group::thread();
            const Quad sum = add_rows<WARPS, 4, SQUARE_FLOATS>(of_warps[0][quad]);
            if constexpr (BLOCKS == 1)
                use(quad, sum);
            else
                terms_inboxes[set].send(of_blocks[set][rank][quad % OWN_QUADS], quad / OWN_QUADS, sum);
        }

        if constexpr (BLOCKS > 1) {
            if (Group::thread() == THREADS - 1)
                terms_inboxes[set].expect(sizeof(of_blocks[set]));
            terms_inboxes[set].await(rounds.sums++ / 2);
            for (int quad = Group::thread(); quad < OWN_QUADS; quad += THREADS)
                use(rank * OWN_QUADS + quad, add_rows<BLOCKS, 4, 4 * OWN_QUADS>(of_blocks[set][0][quad]));
        }
    }

    /* Leaves the sum in every block's `total`. */
    __device__ void add_for_all(const Square &own, Rounds &rounds) {
        add(own, rounds, [&](int quad, Quad sum) {
            if constexpr (BLOCKS == 1) {
                store_shared(total[quad], sum);
            } else {
#pragma unroll
                for (int peer = 0; peer < BLOCKS; peer++)
                    total_inbox.send(total[quad], peer, sum);
            }
        });

        if constexpr (BLOCKS > 1) {
            if (Group::thread() == THREADS - 1)
                total_inbox.expect(sizeof(total));
            total_inbox.await(rounds.totals++);
        }
        Group::synchronise();
    }

    __device__ Floats<16> read_half(int half) const {
        Floats<16> sums;
#pragma unroll
        for (int quad = 0; quad < 4; quad++)
            sums.set_part(4 * quad, load<4>(total[(4 * half + quad) * WARP_SIZE + threadIdx.x % WARP_SIZE]));
        return sums;
    }

  private:
    float of_warps[WARPS][QUADS][4];
    float of_blocks[2][BLOCKS][BLOCKS > 1 ? OWN_QUADS : 1][4];
    Inbox terms_inboxes[2];
    Inbox total_inbox;
};

} // namespace qr
