/* Factors a whole block of columns in one launch, and makes its V, T and G.
 *
 * The kernel looks left. It reads a panel into registers, applies the block's earlier panels to it there on the tensor
 * cores, factors it, and writes it out. So each column crosses memory once each way, and no launch stands between two
 * panels. A warp keeps the same rows throughout.
 *
 * The column steps wait on each other, and leave the multiprocessor idle half of the time. A large batch fills that
 * with another matrix. For a small one, a second group of warps takes every other panel: while one group factors, the
 * other writes its last panel and prepares its next, so only one product stands between two panels' steps. */
#include "elimination.cuh"
#include "warp_tiles.cuh"

namespace qr {

/* One matrix's block of columns, from its diagonal down. */
struct BlockProblem {
    const float *source;
    int source_pitch;
    int rows;
    int columns;

    float *target;
    int target_pitch;
    int target_rows;
    float *tau;

    float *factors;
    bool coupled; /* Whether an update will use the factors. */
};

/* The rows come in tiles. Each of the BLOCKS blocks of a cluster takes a run of them, and each of its GROUPS groups
 * deals that out to its WARPS warps in turn, TILES each. The diagonal must end within the first block. A LEAF of a tall
 * block has no tau, and its target gets R alone, with zeros below it. */
template <int TILES, int WARPS, int GROUPS, int BLOCKS, bool ALIGNED, bool LEAF>
class BlockFactorisation {
    using Group = WarpGroup<WARPS, GROUPS>;
    static constexpr int MOST_PANELS = 4;
    static constexpr int NORM_SET = 2; /* Of the column sums; the column steps use the other two. */

  public:
    struct GroupShared {
        float v[WARPS][TILES * TILE_ROWS * PANEL_WIDTH]; /* Each warp's tiles of an earlier panel. */
        SquareSums<Group, BLOCKS> square_sums;
        ColumnSums<Group, BLOCKS> column_sums;
        Reflector reflectors[PANEL_WIDTH];
    };

    struct Shared {
        float triangles[MOST_PANELS - 1][SQUARE_FLOATS];
        GroupShared groups[GROUPS];

        /* Between two groups, with a phase for each panel that one hands to the other. */
        Barrier has_room;
        Barrier has_v;
        Barrier has_triangle;
    };

    __device__ explicit BlockFactorisation(const BlockProblem &problem) : problem(problem) {
    }

    __device__ void run() {
        own.square_sums.open();
        own.column_sums.open();
        if constexpr (GROUPS > 1) {
            if (threadIdx.x == 0) {
                shared.has_room.open(Group::THREADS);
                shared.has_v.open(Group::THREADS);
                shared.has_triangle.open(Group::THREADS);
            }
            __syncthreads();
        }
        if constexpr (BLOCKS > 1)
            cluster_barrier();
        await_previous_kernel();

#pragma unroll 1
        for (int index = group; index < panels; index += GROUPS)
            factor_panel(index);

        if constexpr (BLOCKS > 1) {
            cluster_arrive();
            cluster_wait();
        }
    }

  private:
    __device__ void factor_panel(int index) {
        const int first = index * PANEL_WIDTH;
        const bool last = index + 1 == panels;
        Panel<TILES> panel;

        read(panel, first);
        own.column_sums.exchange(NORM_SET, index / GROUPS, panel.own_norm());
        const ColumnScale scale(own.column_sums.sum(NORM_SET, lane));
        panel.scale_columns(panel.from_owners(scale.factor()));
#pragma unroll 1
        for (int earlier = 0; earlier < index; earlier++)
            apply(panel, earlier, index - earlier);

        const int finished = write_finished_tiles(panel, first, scale);
        if (GROUPS == 1 && !last)
            prefetch(first + PANEL_WIDTH);

        const Steps steps = {own.reflectors, own.square_sums.total[0], min(PANEL_WIDTH, problem.columns - first)};
        eliminate(panel, steps, first, top_row(finished) - first);
        if (last)
            admit_next_kernel();
        Group::synchronise();

        make_v(panel, steps, first, finished, scale);
        if (GROUPS > 1 && !last)
            hand_over(panel, index);
        if (problem.coupled || !last)
            write_triangle(steps, index);
        if (GROUPS > 1 && !last)
            shared.has_triangle.arrive();

        write_tails(panel, first, finished);
        if (problem.coupled || index + GROUPS < panels)
            write_factors(panel, index);
    }

    /* Once every warp has dropped a tile, a shorter copy of the column steps takes over. */
    template <int DROPPED = 0>
    __device__ void eliminate(Panel<TILES> &panel, const Steps &steps, int first, int depth) {
        constexpr int NEXT_DROP = (DROPPED + 1) * WARPS * TILE_ROWS;
        if constexpr (GROUPS * BLOCKS == 1 && DROPPED + 1 < TILES && NEXT_DROP < MOST_PANELS * PANEL_WIDTH) {
            if (first >= NEXT_DROP)
                return eliminate<DROPPED + 1>(panel, steps, first, depth);
        }
        Elimination<TILES, TILES - DROPPED, Group, BLOCKS>(panel, own.column_sums, steps, depth).run();
    }

    /* Of this warp's tile number `tile`, within the block of columns. */
    __device__ int top_row(int tile) const {
        return ((blockIdx.x % BLOCKS * TILES + tile) * WARPS + warp) * TILE_ROWS;
    }

    /* How far a thread's row `i` lies below its first. */
    __device__ static constexpr int below(int i) {
        return i / 4 * WARPS * TILE_ROWS + i % 4;
    }

    __device__ const float *source_at(int row, int column) const {
        return problem.source + static_cast<long long>(row) * problem.source_pitch + column;
    }

    __device__ float *target_at(int row, int column) const {
        return problem.target + static_cast<long long>(row) * problem.target_pitch + column;
    }

    __device__ void read(Panel<TILES> &panel, int first) const {
        const int top = opaque(top_row(0) + panel.first_row());
        const int columns = problem.columns - first - panel.first_column();
        const int rows = columns > 0 ? problem.rows - top : 0;
        const float *source = source_at(top, first + panel.first_column());

#pragma unroll
        for (int i = 0; i < panel.ROWS; i++) {
            if constexpr (ALIGNED) {
                panel.rows[i] = below(i) < rows ? load_once(source) : Quad{};
            } else {
#pragma unroll
                for (int c = 0; c < 4; c++)
                    panel.rows[i][c] = below(i) < rows && c < columns ? source[c] : 0;
            }
            move_down(source, below(i + 1) - below(i), problem.source_pitch);
        }
    }

    __device__ void prefetch(int first) const {
        const int top = opaque(top_row(lane / TILE_ROWS) + lane % TILE_ROWS);
        const float *source = source_at(top, first);
#pragma unroll
        for (int tile = 0; tile < TILES; tile += 2) {
            if (below(4 * tile) < min(problem.rows, top_row(TILES - 1) + TILE_ROWS) - top)
                prefetch_to_l2(source);
            move_down(source, below(8), problem.source_pitch);
        }
    }

    /* C -= V T^T V^T C for the panel `earlier`, `distance` panels back. Its V is on its way, or the other group is
     * about to hand it over. */
    __device__ void apply(Panel<TILES> &panel, int earlier, int distance) {
        const bool is_handed_over = GROUPS > 1 && distance == 1;
        own_v.await();
        if (is_handed_over) {
            shared.has_room.arrive();
            shared.has_v.await(earlier);
        }

        const auto transposed = [&](int tile, int half) { return panel.transposed(tile, half); };
        own.square_sums.add_for_all(project<TILES>(own_v.fetched, transposed, [](int) {}), rounds);
        if (is_handed_over)
            shared.has_triangle.await(earlier);

        const SplitMatrix<PANEL_WIDTH> triangle = {shared.triangles[earlier]};
        LeftHalves z[2][2];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            LeftHalves w[2];
            split_half(w, own.square_sums.read_half(half));
            Floats<16> product;
#pragma unroll
            for (int eighth = 0; eighth < 4; eighth++) {
                const RightHalves right[2] = {triangle.load_shared<false>(0, eighth),
                                              triangle.load_shared<false>(1, eighth)};
                product.set_part(4 * eighth, multiply(w, right));
            }
            split_half(z[half], product);
        }

        float *next = own_v.first_to_fetch(earlier + 1);
        panel.subtract(own_v.fetched, z, [&](int tile) { own_v.fetch_tile(next, tile, distance > GROUPS); });
    }

    /* The tiles above the panel's diagonal now belong to R. Writes and drops them, and returns how many they were. */
    __device__ int write_finished_tiles(Panel<TILES> &panel, int first, ColumnScale scale) const {
        const Quad inverses = panel.from_owners(scale.inverse());
        const int left = first + panel.first_column();

        int tile = 0;
#pragma unroll 1
        for (; tile < TILES && top_row(tile) < first; tile++) {
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const int row = top_row(tile) + panel.first_row() + i;
                Quad elements;
#pragma unroll
                for (int c = 0; c < 4; c++)
                    elements[c] = panel.rows[i][c] * inverses[c];
                store_leading<ALIGNED>(row < problem.target_rows, target_at(row, left), elements,
                                       problem.columns - left, cache_policy(true));
            }
            panel.drop_first_tile();
        }
        return tile;
    }

    /* Writes tau, and the first tile that is left, which the diagonal may cross. Then the registers become V, in its
     * scale, with every tile back in its place. */
    __device__ void make_v(Panel<TILES> &panel, const Steps &steps, int first, int finished, ColumnScale scale) const {
        const Reflector reflector = lane < steps.count ? steps.reflectors[lane] : Reflector{};
        if (!LEAF && top_row(0) == 0 && first + lane < min(problem.rows, problem.columns))
            problem.tau[first + lane] = reflector.tau();

        const ColumnOutput output = column_output(reflector, scale);
        const Quad r_factors = panel.from_owners(output.r_factor);
        const Quad betas = panel.from_owners(output.beta);
        const Quad v_factors = panel.from_owners(output.v_factor);
        const int top = top_row(finished) + panel.first_row();
        const int left = first + panel.first_column();
#pragma unroll
        for (int i = 0; i < 4; i++) {
            Quad row;
#pragma unroll
            for (int c = 0; c < 4; c++)
                row[c] = ColumnOutput{r_factors[c], betas[c], LEAF ? 0 : v_factors[c]}.element(panel.rows[i][c],
                                                                                               top + i - left - c);
            store_leading<ALIGNED>(finished < TILES && top + i < problem.target_rows, target_at(top + i, left), row,
                                   problem.columns - left, cache_policy(true));
        }

        panel.scale_columns(v_factors * FACTOR_SCALE);
#pragma unroll
        for (int i = 0; i < 4; i++)
#pragma unroll
            for (int c = 0; c < 4; c++)
                panel.rows[i][c] = top + i > left + c ? panel.rows[i][c] : top + i == left + c ? FACTOR_SCALE : 0;
#pragma unroll 1
        for (int tile = 0; tile < finished; tile++)
            panel.restore_first_tile();
    }

    /* Writes V to the shared memory of the other group, which waits for it in `apply`. */
    __device__ void hand_over(const Panel<TILES> &v, int index) const {
        shared.has_room.await(index);
#pragma unroll
        for (int tile = 0; tile < TILES; tile++)
            own_v.give_tile({shared.groups[(group + 1) % GROUPS].v[warp]}, tile,
                            {v.transposed(tile, 0), v.transposed(tile, 1)});
        shared.has_v.arrive();
    }

    __device__ void write_triangle(const Steps &steps, int index) const {
#pragma unroll 1
        for (int left = 8 * warp; left < PANEL_WIDTH; left += 8 * WARPS) {
            const int rows = lane % 4;
            const int place = place_of_reflector(left + lane / 4);
            const Floats<8> elements = steps.triangle(rows, left + lane / 4) * FACTOR_SCALE;
            if (index + 1 < panels)
                SplitMatrix<PANEL_WIDTH>{shared.triangles[index]}.store_group<true>(rows, place, elements);
            if (problem.coupled && blockIdx.x % BLOCKS == 0)
                factors.coupling(index, index).store_group(rows, place, elements);
        }
    }

    /* The tiles of H below those that have been written. */
    __device__ void write_tails(const Panel<TILES> &v, int first, int finished) const {
        const int left = first + v.first_column();
        const int top = opaque(top_row(1) + v.first_row());
        const int rows = left < problem.columns ? problem.target_rows - top : 0;
        float *target = target_at(top, left);
#pragma unroll
        for (int i = 0; i + 4 < v.ROWS; i++) {
            store_leading<ALIGNED>(i / 4 >= finished && below(i) < rows, target,
                                   LEAF ? Quad{} : v.rows[i + 4] * (1 / FACTOR_SCALE),
                                   ALIGNED ? 4 : problem.columns - left, cache_policy(true));
            move_down(target, below(i + 1) - below(i), problem.target_pitch);
        }
    }

    /* Writes V, and its G with each earlier panel, of which the latest is still in shared memory. The group's next
     * panel then finds the first one's V there, or on its way. */
    __device__ void write_factors(const Panel<TILES> &v, int index) {
        LeftHalves halves[TILES][2];
        float *place = own_v.first_to_store(index);
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
            halves[tile][0] = v.transposed(tile, 0);
            halves[tile][1] = v.transposed(tile, 1);
            own_v.store_tile(place, tile, halves[tile]);
        }
        if (index + GROUPS < panels && (index == 0 || (index > 1 && !problem.coupled)))
            own_v.fetch(0);

#pragma unroll 1
        for (int earlier = problem.coupled ? index - 1 : -1; earlier >= 0; earlier--) {
            float *next = own_v.first_to_fetch(earlier - 1);
            own_v.await();
            const Square terms = project<TILES>(
                own_v.fetched, [&](int tile, int half) { return halves[tile][half]; },
                [&](int tile) { own_v.fetch_tile(next, tile, earlier > 0); });

            Group::synchronise();
            own.square_sums.add(terms, rounds, [&](int quad, Quad sums) {
                write_coupling(factors.coupling(earlier, index), quad, sums * (1 / FACTOR_SCALE));
            });
        }
    }

    /* A quad of a Square holds two neighbouring rows of G in two columns. */
    __device__ static void write_coupling(const SplitMatrix<PANEL_WIDTH> &coupling, unsigned quad, Quad sums) {
        const int rows = quad / WARP_SIZE % 4;
        const int half = quad / WARP_SIZE / 4;
#pragma unroll
        for (int line = 0; line < 2; line++) {
            const Halves halves = split(sums[2 * line], sums[2 * line + 1]);
            store_word(coupling.core(rows, 2 * half + line) + quad % WARP_SIZE, halves.high);
            store_word(coupling.core(rows, 2 * half + line, true) + quad % WARP_SIZE, halves.low);
        }
    }

    const int group = Group::index();
    const int warp = warp_index() % unsigned(WARPS);
    const int lane = threadIdx.x % WARP_SIZE;
    Shared &shared = shared_memory<Shared>();
    GroupShared &own = shared.groups[group];
    const BlockProblem problem;
    const int panels = (problem.columns + PANEL_WIDTH - 1) / PANEL_WIDTH;
    const BlockFactors factors = {problem.factors, (PANEL_WIDTH * panels)};
    const WarpTiles<TILES, WARPS> own_v = {factors, top_row(0), {own.v[warp]}};
    Rounds rounds;
};

/* One cluster of BLOCKS blocks per matrix factors `rows` x `columns` elements, with up to 16 TILES WARPS BLOCKS rows.
 * V gets that many. It reads `input`, or its target when `in_place`. NEIGHBOURS blocks are to fit on a multiprocessor;
 * ALIGNED says that 4 divides the pitch and the number of columns. */
template <int TILES, int WARPS, int GROUPS, int BLOCKS, int NEIGHBOURS, bool ALIGNED>
__global__ void __launch_bounds__(32 * WARPS * GROUPS, NEIGHBOURS)
    factor_block(const float *input, float *target, bool in_place, long long stride, int pitch, int rows, int columns,
                 float *tau, int tau_stride, float *factors, long long factor_stride, bool coupled) {
    const float *source = in_place ? target : input;
    const long long matrix = blockIdx.x / BLOCKS;
    BlockFactorisation<TILES, WARPS, GROUPS, BLOCKS, ALIGNED, false>(
        {source + matrix * stride, pitch, rows, columns, target + matrix * stride, pitch, rows,
         tau + matrix * tau_stride, factors + matrix * factor_stride, coupled})
        .run();
}

/* Cuts the rows of each matrix into leaves of 16 TILES WARPS, one per block. A leaf's reflectors go to its own factors,
 * and its R becomes `side` rows of the matrix's stack, whose pitch is `side` too. The matrix is `input` until an update
 * has written it. */
template <int TILES, int WARPS, int GROUPS, bool ALIGNED>
__global__ void __launch_bounds__(32 * WARPS * GROUPS)
    factor_leaves(const float *input, const float *updated, bool is_updated, long long stride, int pitch, int rows,
                  int columns, float *stack, long long stack_stride, int side, float *factors,
                  long long factor_stride) {
    const float *source = is_updated ? updated : input;
    constexpr int LEAF_ROWS = TILES * WARPS * TILE_ROWS;
    const int leaves = (rows + LEAF_ROWS - 1) / LEAF_ROWS;
    const long long matrix = blockIdx.x / leaves;
    const long long leaf = blockIdx.x % leaves;
    BlockFactorisation<TILES, WARPS, GROUPS, 1, ALIGNED, true>(
        {source + matrix * stride + leaf * LEAF_ROWS * pitch, pitch, min(LEAF_ROWS, rows - int(leaf) * LEAF_ROWS),
         columns, stack + matrix * stack_stride + leaf * side * side, side, side, nullptr,
         factors + blockIdx.x * factor_stride, true})
        .run();
}

} // namespace qr
