/* Applies a block of WIDTH reflectors, or its transpose, to many columns C on the tensor cores: W = V^T C, Z from W and
 * the couplings (see factors.cuh), and C -= V Z.
 *
 * All products are computed transposed, with a warp's 16 columns of C as the left factor. Each result then comes out in
 * the registers, and in the very layout, that the next product takes it from. A warp walks down its rows for W and back
 * up for the subtraction, so the last DEPTH chunks are still in its shared memory, and the next ones in L2.
 *
 * Every kernel here reads `input`, or its target when `in_place`. */
#include "cluster_sum.cuh"
#include "factor_ring.cuh"
#include "strip.cuh"

namespace qr {

/* How an update is cut up: a block takes COLUMNS columns, and holds STAGES chunks of V and DEPTH chunks of C. */
template <Instruction INSTRUCTION_, int WIDTH_, int COLUMNS_, int STAGES_, int DEPTH_, bool ALIGNED_>
struct Tiling {
    static constexpr Instruction INSTRUCTION = INSTRUCTION_;
    static constexpr int WIDTH = WIDTH_;
    static constexpr int COLUMNS = COLUMNS_;
    static constexpr int STAGES = STAGES_;
    static constexpr int DEPTH = DEPTH_;
    static constexpr bool ALIGNED = ALIGNED_;
    static constexpr int WARPS = COLUMNS / STRIP_COLUMNS;
    static constexpr int THREADS = WARPS * WARP_SIZE;
};

template <typename T>
class Update {
    static constexpr int PANELS = T::WIDTH / PANEL_WIDTH;
    static constexpr int AHEAD = 2;  /* Chunks in flight on the way down. More would only delay the first. */
    static constexpr int CACHED = 4; /* Chunks per block that L2 can hold until the way up. */
    using Ring = FactorRing<T::WIDTH, T::WARPS, T::STAGES, T::INSTRUCTION == Instruction::wgmma>;

  public:
    using Weights = Lines<T::WIDTH>;

    struct Shared {
        typename Ring::Shared ring;
        float chunks[T::WARPS][T::DEPTH][Strip<T::ALIGNED>::CHUNK_FLOATS];
        ClusterSum<T::WIDTH / 2, T::THREADS> cluster_sum; /* Last, since a launch without clusters leaves it out. */
    };

    /* This block takes tile number `tile` of the columns. It projects the chunks `down` and subtracts from `up`.
     * If it `evicts`, L2 is told to drop first what will not be read again. */
    __device__ Update(const Columns &columns, int tile, const float *factors, ChunkRange down, ChunkRange up,
                      bool evicts = false)
        : evicts(evicts),
          ring(shared.ring, factors, down, up), strip{columns, tile * T::COLUMNS + warp * STRIP_COLUMNS}, down(down),
          up(up) {
        await_previous_kernel();
        ring.start();
    }

    __device__ Weights project() {
#pragma unroll 1
        for (int index = 0; index < AHEAD; index++)
            fetch<true>(index);

        Weights w = {};
        Lines<CHUNK_ROWS> lines = take<true>(0);
        Floats<2> next_unscale = scale_lines<FACTOR_EXPONENT>(lines);
#pragma unroll 1
        for (int index = 0; index < down.count; index++) {
            const LeftFactor<CHUNK_ROWS> left(lines);
            const Floats<2> unscale = next_unscale;
            Product<T::INSTRUCTION, T::WIDTH> product;
            float *v = ring.acquire(index);
            await_turn(index == 0);
            product.template start<false>(left, v);
            pass_turn(index + 1 == down.count);

            if (index + 1 < down.count) {
                lines = take<true>(index + 1);
                next_unscale = scale_lines<FACTOR_EXPONENT>(lines);
            }
            add_scaled(w, product.finish(), unscale);
            ring.release(index);
        }
        return w;
    }

    __device__ void add_over_cluster(Weights &w, int blocks) {
        shared.cluster_sum.add(w, blockIdx.x % blocks, blocks);
    }

    /* For a subtraction from other chunks than those just projected. */
    __device__ void fetch_last_chunks() {
#pragma unroll 1
        for (int turn = 0; turn < T::DEPTH; turn++)
            fetch<false>(up.count - 1 - turn);
    }

    template <bool TRANSPOSED>
    __device__ void subtract(Weights w) {
        admit_next_kernel();
        const Floats<2> unscale = scale_lines<WEIGHT_EXPONENT>(w);
        const LeftFactor<T::WIDTH> z = substitute<TRANSPOSED>(w);
        const CachePolicy policy = cache_policy(evicts);

#pragma unroll 1
        for (int index = up.count - 1, step = down.count + Ring::COUPLING_STEPS; index >= 0; index--, step++) {
            Product<T::INSTRUCTION, CHUNK_ROWS> product;
            float *v = ring.acquire(step);
            await_turn(index + 1 == up.count);
            product.template start<true>(z, v);
            pass_turn(index == 0);

            Lines<CHUNK_ROWS> lines = take<false>(index);
            add_scaled(lines, product.finish(), unscale * -1);
            ring.release(step);
            strip.write(up.first + index, lines, policy);
        }
    }

  private:
    /* No element of the block's T exceeds 4, so nothing on the way to Z exceeds 512 times W's largest. One scale with
     * that much room serves them all. */
    static constexpr int WEIGHT_EXPONENT = 5;

    /* A warp is held up while it issues its products. Left alone, two warpgroups fall into step, and the tensor cores
     * idle while both split and store. So they take turns. */
    static constexpr bool TAKES_TURNS = T::INSTRUCTION == Instruction::wgmma && T::WARPS == 8;

    __device__ void await_turn(bool first_chunk) const {
        if (TAKES_TURNS && !(first_chunk && warp < 4))
            await_warps(warp < 4 ? 1 : 2, T::THREADS);
    }

    __device__ void pass_turn(bool last_chunk) const {
        if (TAKES_TURNS && !(last_chunk && warp >= 4))
            signal_warps(warp < 4 ? 2 : 1, T::THREADS);
    }

    /* Turns a scaled W into Z, a panel at a time. */
    template <bool TRANSPOSED>
    __device__ LeftFactor<T::WIDTH> substitute(const Weights &w) {
        Lines<PANEL_WIDTH> parts[PANELS];
#pragma unroll
        for (int panel = 0; panel < PANELS; panel++)
            parts[panel] = w.template part<PANEL_WIDTH / 2>(panel * PANEL_WIDTH / 2);
        const auto couplings = ring.acquire_couplings();

        LeftFactor<T::WIDTH> z;
#pragma unroll
        for (int turn = 0; turn < PANELS; turn++) {
            const auto panel_of = [](int turn) { return TRANSPOSED ? turn : PANELS - 1 - turn; };
            const int panel = panel_of(turn);
            Product<T::INSTRUCTION, PANEL_WIDTH> products[PANELS];
            products[turn].template start<!TRANSPOSED>(LeftFactor<PANEL_WIDTH>(parts[panel]),
                                                       couplings.at(panel, panel));
            const LeftFactor<PANEL_WIDTH> solved(products[turn].finish() * (1 / FACTOR_SCALE));
            z.halves[2 * panel] = solved.halves[0];
            z.halves[2 * panel + 1] = solved.halves[1];

#pragma unroll
            for (int later = turn + 1; later < PANELS; later++)
                products[later].template start<!TRANSPOSED>(
                    solved, couplings.at(min(panel, panel_of(later)), max(panel, panel_of(later))));
#pragma unroll
            for (int later = turn + 1; later < PANELS; later++)
                add_scaled(parts[panel_of(later)], products[later].finish(), {-1 / FACTOR_SCALE, -1 / FACTOR_SCALE});
        }

#pragma unroll
        for (int step = 0; step < Ring::COUPLING_STEPS; step++)
            ring.release(down.count + step);
        return z;
    }

    __device__ float *buffer(unsigned index) const {
        return shared.chunks[warp][index % T::DEPTH];
    }

    /* Commits even when the chunk does not exist, so that a wanted chunk is always as many commits back. */
    template <bool DOWN>
    __device__ void fetch(int index) const {
        const ChunkRange range = DOWN ? down : up;
        const int beyond_ring = range.count - T::DEPTH - index;
        const bool comes_again = DOWN && beyond_ring > 0 && beyond_ring <= CACHED;
        if (index >= 0 && index < range.count)
            strip.fetch(buffer(index), range.first + index, cache_policy(evicts && !comes_again));
        commit_copies();
    }

    /* Moves a chunk into registers, and starts to fetch another in its place. */
    template <bool DOWN>
    __device__ Lines<CHUNK_ROWS> take(int index) const {
        await_copies<(DOWN ? AHEAD : T::DEPTH) - 1>();
        __syncwarp();
        const Lines<CHUNK_ROWS> lines = strip.read(buffer(index));
        __syncwarp();
        fetch<DOWN>(DOWN ? index + AHEAD : index - T::DEPTH);
        return lines;
    }

    Shared &shared = shared_memory<Shared>();
    const int warp = warp_index();
    const bool evicts;
    Ring ring;
    const Strip<T::ALIGNED> strip;
    const ChunkRange down;
    const ChunkRange up;
};

__device__ inline int chunks_of(unsigned rows) {
    return (rows + CHUNK_ROWS - 1) / CHUNK_ROWS;
}

/* What a block works on, when `shares` neighbouring blocks divide the rows of each tile of columns. */
struct Share {
    long long matrix;
    int tile;
    ChunkRange chunks;

    __device__ Share(int rows, unsigned columns, unsigned tile_columns, unsigned shares) : chunks{0, chunks_of(rows)} {
        unsigned number = blockIdx.x;
        if (shares > 1) {
            const unsigned rank = number % shares;
            number /= shares;
            chunks.first = chunks.count * rank / shares;
            chunks.count = chunks.count * (rank + 1) / shares - chunks.first;
        }

        const unsigned tiles = (columns + tile_columns - 1) / tile_columns;
        matrix = number / tiles;
        tile = number % tiles;
    }
};

/* The whole update in one launch. The `blocks` blocks of a cluster share a tile's rows, at least a chunk each. */
template <typename T, bool TRANSPOSED>
__global__ void __launch_bounds__(T::THREADS)
    apply_block(const float *input, float *target, bool in_place, long long stride, int pitch, int rows, int columns,
                const float *factors, long long factor_stride, int blocks, bool evicts) {
    const float *source = in_place ? target : input;
    const Share share(rows, columns, T::COLUMNS, blocks);
    const long long origin = share.matrix * stride;
    Update<T> update({source + origin, pitch, rows, target + origin, pitch, rows, columns}, share.tile,
                     factors + share.matrix * factor_stride, share.chunks, share.chunks, evicts);

    auto w = update.project();
    if (blocks > 1) {
        update.add_over_cluster(w, blocks);
        cluster_arrive();
    }
    update.template subtract<TRANSPOSED>(w);
    if (blocks > 1)
        cluster_wait();
}

/* Where a thread keeps its quads of W between launches, as term number `term` of `sums`. */
template <typename T>
__device__ long long place_of_weights(long long term, int quad) {
    return term * T::WIDTH * T::COLUMNS + 4 * (quad * T::THREADS + threadIdx.x);
}

/* For more shares than a cluster has blocks, the update is three launches: this one, add_terms of sums.cu, and
 * subtract_shares. */
template <typename T>
__global__ void __launch_bounds__(T::THREADS)
    project_shares(const float *input, const float *target, bool in_place, long long stride, int pitch, int rows,
                   int columns, const float *factors, long long factor_stride, float *sums, int shares) {
    const float *source = in_place ? target : input;
    const Share share(rows, columns, T::COLUMNS, shares);
    Update<T> update({source + share.matrix * stride, pitch, rows, nullptr, 0, 0, columns}, share.tile,
                     factors + share.matrix * factor_stride, share.chunks, {});

    const auto w = update.project();
#pragma unroll
    for (int quad = 0; quad < T::WIDTH / 8; quad++)
        store_global(sums + place_of_weights<T>(blockIdx.x, quad), w.part(4 * quad));
}

/* `sums` has `terms` places for each tile, and its W in the first. Only `source_rows` rows of the source are read. */
template <typename T, bool TRANSPOSED>
__global__ void __launch_bounds__(T::THREADS)
    subtract_shares(const float *input, float *target, bool in_place, long long stride, int pitch, int source_rows,
                    int rows, int columns, const float *factors, long long factor_stride, const float *sums, int terms,
                    int shares) {
    const float *source = in_place ? target : input;
    const Share share(rows, columns, T::COLUMNS, shares);
    const long long origin = share.matrix * stride;
    Update<T> update({source + origin, pitch, source_rows, target + origin, pitch, rows, columns}, share.tile,
                     factors + share.matrix * factor_stride, {}, share.chunks);
    update.fetch_last_chunks();

    typename Update<T>::Weights w;
#pragma unroll
    for (int quad = 0; quad < T::WIDTH / 8; quad++)
        w.set_part(4 * quad, load<4>(sums + place_of_weights<T>(blockIdx.x / shares * terms, quad)));
    update.template subtract<TRANSPOSED>(w);
}

/* The way back from factor_leaves: each leaf's rows of the target become its Q times its `side` rows of the stack. */
template <typename T>
__global__ void __launch_bounds__(T::THREADS)
    expand_leaves(float *target, long long stride, int pitch, int rows, int columns, const float *stack,
                  long long stack_stride, int side, const float *factors, long long factor_stride, int leaf_rows) {
    const int tiles = (columns + T::COLUMNS - 1) / T::COLUMNS;
    const int leaves = (rows + leaf_rows - 1) / leaf_rows;
    const long long matrix = blockIdx.x / tiles / leaves;
    const long long leaf = blockIdx.x / tiles % leaves;
    const int own_rows = min(leaf_rows, rows - int(leaf) * leaf_rows);
    Update<T> update({stack + matrix * stack_stride + leaf * side * side, side, side,
                      target + matrix * stride + leaf * leaf_rows * pitch, pitch, own_rows, columns},
                     blockIdx.x % tiles, factors + blockIdx.x / tiles * factor_stride, {0, chunks_of(side)},
                     {0, chunks_of(own_rows)});

    const auto w = update.project();
    update.fetch_last_chunks();
    update.template subtract<false>(w);
}

} // namespace qr
