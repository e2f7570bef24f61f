/* Factors a whole block of columns in one launch, and makes its V, T and G.
 *
 * The kernel looks left. It reads a panel into registers, applies the block's earlier panels to it there on the tensor
 * cores, factors it, and writes it out. So each column crosses memory once each way, and no launch stands between two
 * panels. A warp keeps the same rows throughout, and reads back only the V that it wrote itself. */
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

/* The rows come in tiles. Each of the BLOCKS blocks of a cluster takes a run of them and deals it out to its WARPS
 * warps in turn, TILES each. The diagonal must end within the first block. A LEAF of a tall block has no tau, and its
 * target gets R alone, with zeros below it. */
template <int TILES, int WARPS, int BLOCKS, bool ALIGNED, bool LEAF>
class BlockFactorisation {
    static constexpr int THREADS = WARPS * WARP_SIZE;
    static constexpr int MOST_PANELS = 4;
    static constexpr int NORM_SET = 2; /* Of the column sums; the column steps use the other two. */

  public:
    struct Shared {
        /* A warp's tiles of an earlier panel's V, or its pivots. */
        float of_warps[WARPS][PANEL_WIDTH * Pivots<TILES>::PITCH];
        float triangles[MOST_PANELS - 1][SQUARE_FLOATS];
        SquareSums<WARPS, BLOCKS> square_sums;
        ColumnSums<WARPS, BLOCKS> column_sums;
        Reflector reflectors[PANEL_WIDTH];
    };

    __device__ explicit BlockFactorisation(const BlockProblem &problem) : problem(problem) {
    }

    __device__ void run() {
        shared.square_sums.open();
        shared.column_sums.open();
        if constexpr (BLOCKS > 1)
            cluster_barrier();
        await_previous_kernel();

#pragma unroll 1
        for (int index = 0; index < panels; index++)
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
        const ColumnScale scale(shared.column_sums.exchange(NORM_SET, index, panel.own_norm()));
        panel.scale_columns(scale.factor());
#pragma unroll 1
        for (int earlier = 0; earlier < index; earlier++)
            apply(panel, earlier, earlier + 1 < index);

        const int finished = write_finished_tiles(panel, first, scale);
        if (!last)
            prefetch(first + PANEL_WIDTH);

        const int steps = min(PANEL_WIDTH, (problem.columns - first + 3) / 4 * 4);
        __syncwarp();
        eliminate(panel, first, top_row(finished) - first, steps);

        if (last)
            admit_next_kernel();
        __syncthreads();

        write_triangle(index, steps);
        write_pivots(panel, first, steps, finished, scale);
        if (problem.coupled || !last)
            write_factors(panel, index);
    }

    /* Once every warp has dropped a tile, a shorter copy of the column steps takes over. */
    template <int DROPPED = 0>
    __device__ void eliminate(Panel<TILES> &panel, int first, int depth, int steps) {
        constexpr int NEXT_DROP = (DROPPED + 1) * WARPS * TILE_ROWS;
        if constexpr (BLOCKS == 1 && DROPPED + 1 < TILES && NEXT_DROP < MOST_PANELS * PANEL_WIDTH) {
            if (first >= NEXT_DROP)
                return eliminate<DROPPED + 1>(panel, first, depth, steps);
        }
        Elimination<TILES, TILES - DROPPED, WARPS, BLOCKS>(panel, shared.column_sums, pivots, depth).run(steps);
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

    /* C -= V T^T V^T C for the panel `earlier`, whose V is on its way. With `more`, the next one's follows it. */
    __device__ void apply(Panel<TILES> &panel, int earlier, bool more) {
        own_v.await();
        const auto transposed = [&](int tile, int half) { return panel.transposed(tile, half); };
        shared.square_sums.add_for_all(project<TILES>(own_v.fetched, transposed, [](int) {}), rounds);

        const SplitMatrix<PANEL_WIDTH> triangle = {shared.triangles[earlier]};
        LeftHalves z[2][2];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            LeftHalves w[2];
            split_half(w, shared.square_sums.read_half(half));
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
        panel.subtract(own_v.fetched, z, [&](int tile) { own_v.fetch_tile(next, tile, more); });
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

    __device__ void write_triangle(int index, int steps) const {
        const bool for_updates = problem.coupled && blockIdx.x % BLOCKS == 0;
        const bool for_panels = index + 1 < panels;
#pragma unroll 1
        for (int piece = THREADS - 1 - threadIdx.x; piece < 4 * PANEL_WIDTH && (for_updates || for_panels);
             piece += THREADS) {
            const int group = piece % 4;
            const int column = piece / 4;
            const Floats<8> elements = (column < steps ? pivots.triangle(group, column) : Floats<8>{}) * FACTOR_SCALE;
            if (for_updates)
                factors.coupling(index, index).store_group(group, place_of_reflector(column), elements);
            if (for_panels)
                SplitMatrix<PANEL_WIDTH>{shared.triangles[index]}.store_group<true>(group, place_of_reflector(column),
                                                                                    elements);
        }
    }

    /* Writes a tile that the diagonal crosses to H, and leaves its V in place of the pivots. */
    __device__ void write_diagonal_tile(int top, int left, const ColumnOutput &own, Quad v_factors) const {
        const Quad r_factors = Panel<TILES>::from_owners(own.r_factor);
        const Quad betas = Panel<TILES>::from_owners(own.beta);
        if (left >= problem.columns)
            return;

        Quad rows[4];
#pragma unroll
        for (int c = 0; c < 4; c++) {
            const ColumnOutput h = {r_factors[c], betas[c], LEAF ? 0 : v_factors[c]};
            float *kept = pivots.at(Panel<TILES>::first_column() + c, 0) + Panel<TILES>::first_row();
            Quad run = load<4>(kept);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const int depth = top - left + i - c;
                rows[i][c] = h.element(run[i], depth);
                run[i] = depth > 0 ? run[i] * v_factors[c] : depth == 0;
            }
            store_shared(kept, run);
        }

#pragma unroll
        for (int i = 0; i < 4; i++)
            store_leading<ALIGNED>(top + i < problem.target_rows, target_at(top + i, left), rows[i],
                                   problem.columns - left, cache_policy(true));
    }

    /* Writes tau and the rest of H. The panel's registers become its V. */
    __device__ void write_pivots(Panel<TILES> &panel, int first, int steps, int finished, ColumnScale scale) const {
        const Reflector reflector = lane < steps ? shared.reflectors[lane] : Reflector{};
        if (!LEAF && top_row(0) == 0 && first + lane < min(problem.rows, problem.columns))
            problem.tau[first + lane] = reflector.tau();

        const ColumnOutput output = column_output(reflector, scale);
        const Quad v_factors = panel.from_owners(output.v_factor);
        const int left = first + panel.first_column();
        const bool on_diagonal = finished < TILES && top_row(finished) < first + PANEL_WIDTH;
        if (on_diagonal)
            write_diagonal_tile(top_row(finished) + panel.first_row(), left, output, v_factors);
        read_pivots(panel, finished, steps);

        /* Shared memory is free now, and these copies should not queue behind the stores. */
        if (first > 0 && (problem.coupled || first + PANEL_WIDTH < problem.columns))
            own_v.fetch(problem.coupled ? first / PANEL_WIDTH - 1 : 0);

        const int top = opaque(top_row(0) + panel.first_row());
        const int rows = left < problem.columns ? problem.target_rows - top : 0;
        float *target = target_at(top, left);
#pragma unroll
        for (int i = 0; i < panel.ROWS; i++) {
            const bool is_plain = i / 4 >= finished + on_diagonal;
#pragma unroll
            for (int c = 0; c < 4; c++)
                panel.rows[i][c] *= is_plain ? v_factors[c] : 1;
            store_leading<ALIGNED>(is_plain && below(i) < rows, target, LEAF ? Quad{} : panel.rows[i],
                                   ALIGNED ? 4 : problem.columns - left, cache_policy(true));
            move_down(target, below(i + 1) - below(i), problem.target_pitch);
        }
    }

    /* Puts the tiles back in their places, with zeros for the finished ones and for columns that do not exist. */
    __device__ void read_pivots(Panel<TILES> &panel, int finished, int steps) const {
        const int first_tile = panel.first_column() < steps ? finished : TILES;
        const float *kept = pivots.at(panel.first_column(), -finished) + panel.first_row();
#pragma unroll
        for (int tile = 0; tile < TILES; tile++)
#pragma unroll
            for (int c = 0; c < 4; c++) {
                const Quad run = tile >= first_tile ? load<4>(kept + c * pivots.PITCH + tile * TILE_ROWS) : Quad{};
#pragma unroll
                for (int i = 0; i < 4; i++)
                    panel.rows[4 * tile + i][c] = run[i];
            }
    }

    /* Writes V, and its G with each earlier panel. The next panel then finds the first one's V on its way to shared
     * memory, or there. */
    __device__ void write_factors(const Panel<TILES> &v, int index) {
        LeftHalves halves[TILES][2];
        float *place = own_v.first_to_store(index);
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
            halves[tile][0] = v.transposed(tile, 0, FACTOR_SCALE);
            halves[tile][1] = v.transposed(tile, 1, FACTOR_SCALE);
            own_v.store_tile(place, tile, halves[tile]);
        }
        if (index == 0 && panels > 1)
            own_v.fetch(0);

#pragma unroll 1
        for (int earlier = problem.coupled ? index - 1 : -1; earlier >= 0; earlier--) {
            float *next = own_v.first_to_fetch(earlier - 1);
            own_v.await();
            const Square terms = project<TILES>(
                own_v.fetched, [&](int tile, int half) { return halves[tile][half]; },
                [&](int tile) { own_v.fetch_tile(next, tile, earlier > 0); });

            __syncthreads();
            shared.square_sums.add(terms, rounds, [&](int quad, Quad sums) {
                write_coupling(factors.coupling(earlier, index), quad, sums * (1 / FACTOR_SCALE));
            });
        }
    }

    /* A quad of a Square holds two neighbouring rows of G in two columns. */
    __device__ static void write_coupling(const SplitMatrix<PANEL_WIDTH> &coupling, unsigned quad, Quad sums) {
        const int group = quad / WARP_SIZE % 4;
        const int half = quad / WARP_SIZE / 4;
#pragma unroll
        for (int line = 0; line < 2; line++) {
            const Halves halves = split(sums[2 * line], sums[2 * line + 1]);
            store_word(coupling.core(group, 2 * half + line) + quad % WARP_SIZE, halves.high);
            store_word(coupling.core(group, 2 * half + line, true) + quad % WARP_SIZE, halves.low);
        }
    }

    Shared &shared = shared_memory<Shared>();
    const BlockProblem problem;
    const int warp = warp_index();
    const int lane = threadIdx.x % WARP_SIZE;
    const int panels = (problem.columns + PANEL_WIDTH - 1) / PANEL_WIDTH;
    const BlockFactors factors = {problem.factors, (PANEL_WIDTH * panels)};
    const WarpTiles<TILES, WARPS> own_v = {factors, top_row(0), {shared.of_warps[warp]}};
    const Pivots<TILES> pivots = {shared.of_warps[warp], shared.square_sums.total[0], shared.reflectors};
    Rounds rounds;
};

/* One cluster of BLOCKS blocks per matrix factors `rows` x `columns` elements, with up to 16 TILES WARPS BLOCKS rows.
 * V gets that many. It reads `input`, or its target when `in_place`. NEIGHBOURS blocks are to fit on a multiprocessor;
 * ALIGNED says that 4 divides the pitch and the number of columns. */
template <int TILES, int WARPS, int BLOCKS, int NEIGHBOURS, bool ALIGNED>
__global__ void __launch_bounds__(32 * WARPS, NEIGHBOURS)
    factor_block(const float *input, float *target, bool in_place, long long stride, int pitch, int rows, int columns,
                 float *tau, int tau_stride, float *factors, long long factor_stride, bool coupled) {
    const float *source = in_place ? target : input;
    const long long matrix = blockIdx.x / BLOCKS;
    BlockFactorisation<TILES, WARPS, BLOCKS, ALIGNED, false>(
        {source + matrix * stride, pitch, rows, columns, target + matrix * stride, pitch, rows,
         tau + matrix * tau_stride, factors + matrix * factor_stride, coupled})
        .run();
}

/* Cuts the rows of each matrix into leaves of 16 TILES WARPS, one per block. A leaf's reflectors go to its own factors,
 * and its R becomes `side` rows of the matrix's stack, whose pitch is `side` too. */
template <int TILES, int WARPS, bool ALIGNED>
__global__ void __launch_bounds__(32 * WARPS)
    factor_leaves(const float *input, const float *updated, bool is_updated, long long stride, int pitch, int rows,
                  int columns, float *stack, long long stack_stride, int side, float *factors,
                  long long factor_stride) {
    const float *source = is_updated ? updated : input;
    constexpr int LEAF_ROWS = TILES * WARPS * TILE_ROWS;
    const int leaves = (rows + LEAF_ROWS - 1) / LEAF_ROWS;
    const long long matrix = blockIdx.x / leaves;
    const long long leaf = blockIdx.x % leaves;
    BlockFactorisation<TILES, WARPS, 1, ALIGNED, true>({source + matrix * stride + leaf * LEAF_ROWS * pitch, pitch,
                                                        min(LEAF_ROWS, rows - int(leaf) * LEAF_ROWS), columns,
                                                        stack + matrix * stack_stride + leaf * side * side, side, side,
                                                        nullptr, factors + blockIdx.x * factor_stride, true})
        .run();
}

} // namespace qr
