/* Factors a tall panel in the registers of one block, or of a cluster, and makes its V and Y.
 *
 * Every step is the same rank-one update of the whole panel. A column that has been the pivot moves to shared memory,
 * and its registers go on as its column of Y, which later reflectors must update just like the columns still to come
 * (see problem.cuh). The trip through shared memory is also how the pivot reaches the other lanes.
 *
 * A warp is 8 teams of 4 lanes. A team holds 4 neighbouring columns, and each member ROWS rows of them, in runs of 4.
 * Each member also owns one of the columns: it speaks for it in exchanges, and keeps its reflector. Neighbouring lanes
 * are in different teams, so they share cache lines, and addresses in shared memory. */
#include "column_sums.cuh"
#include "halves.cuh"
#include "householder.cuh"
#include "problem.cuh"

namespace qr {

template <int ROWS, int WARPS, int BLOCKS>
class Panel {
    static constexpr int TEAMS = PANEL_WIDTH / 4;
    static constexpr int RUN_STRIDE = 16 * WARPS;
    static constexpr int BLOCK_ROWS = ROWS / 4 * RUN_STRIDE;
    static_assert(ROWS % 4 == 0 && RUN_STRIDE >= PANEL_WIDTH, "the triangle must lie in the threads' first runs");

  public:
    struct Shared {
        typename ColumnSums<WARPS, BLOCKS>::Shared sums;
        float pivots[TEAMS][4 * BLOCK_ROWS + 4]; /* Padded against bank conflicts. */
    };

    /* The panel's top left corner is at row and column `first`. */
    __device__ Panel(Shared &shared, int n, int first)
        : shared(shared), n(n), first(first), sums(shared.sums, own_column) {
    }

    template <bool ALIGNED>
    __device__ void read(const Matrix &matrix) {
        const float *source = matrix.source + (first + top) * n + first + left;
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            tile[i] = has_row(i) ? load<4, ALIGNED>(source + below(i) * n) : Quad{};
    }

    /* Registers cannot be indexed at run time, so the steps of one team's columns are unrolled. */
    __device__ void factor() {
        scale_columns();
        publish<0>(0);
#pragma unroll 1
        for (int pivot = 0; pivot < PANEL_WIDTH; pivot += 4) {
            eliminate<0>(pivot);
            eliminate<1>(pivot + 1);
            eliminate<2>(pivot + 2);
            eliminate<3>(pivot + 3);
        }
    }

    template <bool ALIGNED>
    __device__ void write(const Matrix &matrix, float *tau, const BlockFactors &factors) {
        if (block_top == 0 && warp == 0)
            tau[first + own_column] = own_reflector.tau();
        write_y(factors);
        write_h<ALIGNED>(matrix);

        __syncthreads();
        write_v(factors);
    }

  private:
    /* How far a thread's row `i` lies below its first. */
    __device__ static constexpr int below(int i) {
        return i / 4 * RUN_STRIDE + i % 4;
    }

    __device__ int row(int i) const {
        return top + below(i);
    }

    __device__ bool has_row(int i) const {
        return below(i) < n - first - top;
    }

    /* This block's rows of a column that has been the pivot. */
    __device__ float *pivot_column(unsigned column) const {
        return &shared.pivots[column / 4][column % 4 * BLOCK_ROWS];
    }

    /* This thread's run of it that begins with its row `i`. */
    __device__ float *pivot_run(int column, int i) const {
        return pivot_column(column) + top - block_top + below(i);
    }

    __device__ static float from_owner(float value, unsigned column) {
        return __shfl_sync(WHOLE_WARP, value, column % 4 * TEAMS + column / 4);
    }

    /* Partners, `distance` lanes apart, each keep one of two columns and give the other away. */
    __device__ float trade(float lower, float upper, int distance) const {
        const bool keeps_upper = lane & distance;
        const float given = select(keeps_upper, lower, upper);
        return select(keeps_upper, upper, lower) + __shfl_xor_sync(WHOLE_WARP, given, distance);
    }

    /* The sum over the team for the column that this lane owns. */
    __device__ float team_sum(Quad values) const {
        const float even = trade(values[0], values[2], 2 * TEAMS);
        const float odd = trade(values[1], values[3], 2 * TEAMS);
        return trade(even, odd, TEAMS);
    }

    /* Multiplies each column by what its owner passes. */
    __device__ void multiply_columns(float own_factor) {
#pragma unroll
        for (int c = 0; c < 4; c++) {
            const float factor = from_owner(own_factor, left + c);
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                tile[i][c] *= factor;
        }
    }

    __device__ void scale_columns() {
        Quad norms = {};
#pragma unroll
        for (int i = 0; i < ROWS; i++)
#pragma unroll
            for (int c = 0; c < 4; c++)
                norms[c] += fabsf(tile[i][c]);

        own_scale = ColumnScale(sums.exchange(0, team_sum(norms)).sum);
        multiply_columns(own_scale.factor());
    }

    /* Here and below, C is pivot % 4: the pivot's place in its team, and the head's in its run. */
    template <int C>
    __device__ void publish(int pivot) {
        if (left + C == pivot) {
#pragma unroll
            for (int i = 0; i < ROWS; i += 4)
                store_shared(pivot_run(pivot, i), Quad{tile[i][C], tile[i + 1][C], tile[i + 2][C], tile[i + 3][C]});
        }
    }

    __device__ Floats<ROWS> read_tail(int pivot) const {
        __syncwarp();
        Floats<ROWS> x;
#pragma unroll
        for (int i = 0; i < ROWS; i += 4)
            x.set_quad(i, load<4>(pivot_run(pivot, i)));
#pragma unroll
        for (int i = 0; i < 4; i++)
            x[i] = row(i) > pivot ? x[i] : 0;
        return x;
    }

    template <int C>
    __device__ ColumnSum multiply_by_tail(int pivot, const Floats<ROWS> &x) {
        if (row(C) == pivot)
            store_shared(sums.head_row(pivot + 1) + left, tile[C]);

        Quad products = {};
#pragma unroll
        for (int i = 0; i < ROWS; i++)
#pragma unroll
            for (int c = 0; c < 4; c++)
                products[c] = fmaf(x[i], tile[i][c], products[c]);
        return sums.exchange(pivot + 1, team_sum(products));
    }

    template <int C>
    __device__ void eliminate(int pivot) {
        Floats<ROWS> x = read_tail(pivot);
        const auto [product, head] = multiply_by_tail<C>(pivot, x);
        const Reflector reflector = make_reflector(from_owner(head, pivot), from_owner(product, pivot));
        const float own_weight = own_column == pivot ? 0 : reflector.weight(head, product);
        if (own_column == pivot)
            own_reflector = reflector;

        /* The pivot's registers become x, a multiple of its column of Y. */
        x[C] = row(C) == pivot ? reflector.lead : x[C];
#pragma unroll
        for (int i = 0; i < 4; i++)
            tile[i][C] = left + C == pivot ? x[i] : tile[i][C];

        float weights[4];
#pragma unroll
        for (int turn = 1; turn <= 4; turn++)
            weights[(C + turn) % 4] = from_owner(own_weight, left + (C + turn) % 4);

        /* The next pivot goes first, and travels while the other columns are updated. */
        subtract((C + 1) % 4, weights, x);
        publish<(C + 1) % 4>(pivot + 1);
        subtract((C + 2) % 4, weights, x);
        subtract((C + 3) % 4, weights, x);
        subtract(C, weights, x);
    }

    __device__ void subtract(int c, const float (&weights)[4], const Floats<ROWS> &x) {
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            tile[i][c] = fmaf(-weights[c], x[i], tile[i][c]);
    }

    __device__ void write_y(const BlockFactors &factors) {
        multiply_columns(own_reflector.y_factor() * FACTOR_SCALE);

        float *y = factors.y_at(first, first + top) + place_of_halves(left);
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            if (has_row(i))
                store_halves(y + below(i) * factors.width, tile[i]);
    }

    /* Reads the pivots back into the registers, now that Y has left them. */
    template <bool ALIGNED>
    __device__ void write_h(const Matrix &matrix) {
        const ColumnOutput own = column_output(own_reflector, own_scale);
#pragma unroll
        for (int c = 0; c < 4; c++) {
            const int column = left + c;
            const ColumnOutput output = {from_owner(own.r_factor, column), from_owner(own.beta, column),
                                         from_owner(own.v_factor, column)};
#pragma unroll
            for (int i = 0; i < ROWS; i += 4) {
                const Quad run = load<4>(pivot_run(column, i));
#pragma unroll
                for (int down = 0; down < 4; down++)
                    tile[i + down][c] = output.element(run[down], i == 0 ? row(down) - column : 1);
            }
        }

        float *h = matrix.h + (first + top) * n + first + left;
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            if (has_row(i))
                store_global<ALIGNED>(h + below(i) * n, tile[i]);
    }

    /* V is stored by columns, so here a warp takes whole columns. */
    __device__ void write_v(const BlockFactors &factors) const {
        const float own_factor = own_reflector.v_factor() * FACTOR_SCALE;
        const int rows = min(factors.rows - first - block_top, BLOCK_ROWS);

#pragma unroll 2
        for (int column = warp; column < PANEL_WIDTH; column += WARPS) {
            const ColumnOutput output = {0, FACTOR_SCALE, from_owner(own_factor, column)};
            float *v = factors.v_at(first, first + block_top) + column * factors.rows + place_of_halves(4 * lane);
#pragma unroll
            for (int down = 0; down < BLOCK_ROWS; down += 4 * WARP_SIZE) {
                const int row = down + 4 * lane;
                Quad run = load<4>(pivot_column(column) + min(row, BLOCK_ROWS - 4));
#pragma unroll
                for (int i = 0; i < 4; i++)
                    run[i] = output.element(run[i], down == 0 ? block_top + row + i - column : 1);
                if (row < rows)
                    store_halves(v + down, run);
            }
        }
    }

    Shared &shared;
    const int n;
    const int first;
    const int warp = threadIdx.x / WARP_SIZE;
    const int lane = threadIdx.x % WARP_SIZE;
    const int left = lane % TEAMS * 4;
    const int own_column = left + lane / TEAMS;
    const int block_top = blockIdx.x % BLOCKS * BLOCK_ROWS;
    const int top = block_top + threadIdx.x / TEAMS * 4;
    ColumnSums<WARPS, BLOCKS> sums;

    Quad tile[ROWS];
    Reflector own_reflector = {};
    ColumnScale own_scale;
};

/* One cluster of BLOCKS blocks per matrix, from number `skipped` on, factors the panel at column `first`. It may have
 * up to 4 * ROWS * WARPS * BLOCKS rows. NEIGHBOURS blocks are to fit on a multiprocessor; ALIGNED says that 4 divides
 * n. */
template <int ROWS, int WARPS, int BLOCKS, int NEIGHBOURS, bool ALIGNED>
__global__ void __launch_bounds__(32 * WARPS, NEIGHBOURS)
    factor_panel(const float *a, float *h, float *tau, float *scratch, long long skipped, int n, int block_width,
                 int first) {
    using Tile = Panel<ROWS, WARPS, BLOCKS>;
    const long long index = skipped + blockIdx.x / BLOCKS;
    const Matrix matrix(a, h, n, index, first);
    const BlockFactors factors(scratch, n, block_width, index);
    Tile panel(shared_memory<typename Tile::Shared>(), n, first);

    await_previous_kernel();
    panel.template read<ALIGNED>(matrix);
    factors.clear_above(first, blockIdx.x % BLOCKS * blockDim.x + threadIdx.x, BLOCKS * blockDim.x);
    panel.factor();
    if constexpr (BLOCKS > 1)
        cluster_arrive();

    admit_next_kernel();
    panel.template write<ALIGNED>(matrix, tau + index * n, factors);
    if constexpr (BLOCKS > 1)
        cluster_wait();
}

} // namespace qr
