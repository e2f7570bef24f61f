/* A single-pass prefix sum that pipelines tiles through a ring of stages in shared memory.
 *
 * Each warp has one job, and hands a stage to the next job through a barrier:
 *
 *     loader --loaded--> adder --added--> carrier --carried--> WARPS scanners --emptied--> loader
 *
 * Only the carrier waits for other blocks, and only for their adders, which wait for nothing but memory. So loads and
 * totals run up to STAGES tiles ahead of the stores, and the look-back is off the path that feeds memory.
 * A tile past the end tells each job in turn to stop. */
#include "../common/barrier.cuh"
#include "../common/mailbox.cuh"
#include "schedule.cuh"
#include "segment.cuh"

enum Job {
    LOADER,
    ADDER,
    CARRIER,
    FIRST_SCANNER
};

template <int WARPS, int ROWS, int STAGES>
struct Ring {
    static constexpr int TILE = WARPS * ROWS * ROW;

    /* Past the end of the input it holds garbage, which reaches only sums that nobody stores. */
    struct alignas(128) Stage {
        float4 quads[WARPS][ROWS][WARP];
        float before[WARPS]; /* What precedes each segment: in the tile once added, in the input once carried. */
        int tile;
        u32 run;
        Barrier loaded, added, carried, emptied;
    };
    Stage stages[STAGES];

    __device__ void initialize() {
        if (threadIdx.x < STAGES) {
            Stage &stage = stages[threadIdx.x];
            stage.loaded.initialize(1);
            stage.added.initialize(WARP);
            stage.carried.initialize(WARP);
            stage.emptied.initialize(WARPS * WARP);
        }
        __syncthreads();
    }

    /* One thread starts each tile's copy once there is room for it. More copies in flight than memory needs would only
     * delay the oldest, whose total the whole grid is waiting for. */
    template <int IN_FLIGHT, Order ORDER>
    __device__ void load(const float *x, i64 n, const Schedule<ORDER> &schedule) {
        static_assert(IN_FLIGHT <= STAGES, "every copy needs a stage");

        for (int turn = 0;; turn++) {
            Stage &stage = stages[turn % STAGES];
            if (turn >= IN_FLIGHT)
                stages[(turn - IN_FLIGHT) % STAGES].loaded.wait((turn - IN_FLIGHT) / STAGES);
            if (turn >= STAGES)
                stage.emptied.wait(turn / STAGES - 1);

            const int tile = schedule.draw(turn);
            stage.tile = tile;
            if (tile >= schedule.tile_count)
                return stage.loaded.arrive();

            const i64 start = static_cast<i64>(tile) * TILE;
            start_copy(stage, x + start, static_cast<int>(min(n - start, static_cast<i64>(TILE))));
        }
    }

    /* A bulk copy moves whole quads, so up to three floats at the end of the input go by hand. */
    __device__ static void start_copy(Stage &stage, const float *source, int count) {
        const int bulk_count = count / 4 * 4;
        for (int i = bulk_count; i < count; i++)
            reinterpret_cast<float *>(stage.quads)[i] = source[i];

        if (bulk_count > 0)
            stage.loaded.arrive_with_copy(stage.quads, source, bulk_count * sizeof(float));
        else
            stage.loaded.arrive();
    }

    /* Lane i gets the total of segment i. */
    __device__ static float add_segments(const Stage &stage) {
        float own = 0;
#pragma unroll 4
        for (int segment = 0; segment < WARPS; segment++) {
            float4 rows[ROWS];
            read_segment(rows, stage, segment);
            const float total = warp_sum(sum_quads<ROWS>(rows));
            if (lane_index() == segment)
                own = total;
        }
        return own;
    }

    /* One warp posts each tile's total as soon as the tile has landed. */
    __device__ void add(Mailbox *totals, int tile_count) {
        u32 run = 0;
        for (int turn = 0;; turn++) {
            Stage &stage = stages[turn % STAGES];
            stage.loaded.wait(turn / STAGES);
            const int tile = stage.tile;
            if (tile >= tile_count)
                return stage.added.arrive();

            if (turn == 0 && lane_index() == 0)
                run = totals[tile].current_run();
            const Prefix segments = warp_prefix<WARPS>(add_segments(stage));
            if (lane_index() == 0) {
                totals[tile].post(segments.total, run);
                stage.run = run;
            }
            if (lane_index() < WARPS)
                stage.before[lane_index()] = segments.before;
            stage.added.arrive();
        }
    }

    /* One warp adds up the totals that the grid has posted since this block's previous tile. */
    __device__ void carry(const Mailbox *totals, int tile_count) {
        double sum = 0; /* Of the tiles below `summed`. */
        int summed = 0;
        for (int turn = 0;; turn++) {
            Stage &stage = stages[turn % STAGES];
            stage.added.wait(turn / STAGES);
            const int tile = stage.tile;
            if (tile >= tile_count)
                return stage.carried.arrive();

            sum += warp_sum(collect<WARP, 8>(totals, summed + lane_index(), tile, stage.run));
            summed = tile;
            if (lane_index() < WARPS)
                stage.before[lane_index()] = static_cast<float>(sum + stage.before[lane_index()]);
            stage.carried.arrive();
        }
    }

    /* Each scanner takes its segment into registers, which frees the stage before the stores begin. */
    __device__ void scan(int segment, float *y, i64 n, int tile_count) {
        for (int turn = 0;; turn++) {
            Stage &stage = stages[turn % STAGES];
            stage.carried.wait(turn / STAGES);
            const int tile = stage.tile;
            if (tile >= tile_count)
                return;

            float4 rows[ROWS];
            read_segment(rows, stage, segment);
            const float before = stage.before[segment];
            stage.emptied.arrive();

            scan_segment(rows);
            store_segment(rows, before, y, static_cast<i64>(tile) * TILE + segment * ROWS * ROW, n);
        }
    }

    __device__ static void read_segment(float4 (&rows)[ROWS], const Stage &stage, int segment) {
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            rows[row] = stage.quads[segment][row][lane_index()];
    }
};

template <int WARPS, int ROWS, int STAGES, int IN_FLIGHT, Order ORDER>
__global__ void __launch_bounds__((FIRST_SCANNER + WARPS) * WARP)
    scan_ring(const float *x, float *y, i64 n, int tile_count, Mailbox *totals, u32 *counter) {
    using BlockRing = Ring<WARPS, ROWS, STAGES>;
    static_assert(sizeof(BlockRing) == STAGES * (BlockRing::TILE * sizeof(float) + 128), "as the manifest reserves");

    extern __shared__ __align__(128) u8 shared_memory[];
    BlockRing &ring = *reinterpret_cast<BlockRing *>(shared_memory);
    ring.initialize();

    if (warp_index() >= FIRST_SCANNER)
        ring.scan(warp_index() - FIRST_SCANNER, y, n, tile_count);
    else if (warp_index() == CARRIER)
        ring.carry(totals, tile_count);
    else if (warp_index() == ADDER)
        ring.add(totals, tile_count);
    else if (lane_index() == 0)
        ring.template load<IN_FLIGHT>(x, n, Schedule<ORDER>{tile_count, counter});
}
