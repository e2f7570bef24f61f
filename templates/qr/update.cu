/* Applies WIDTH reflectors to many columns C on the tensor cores: W = V^T C, then C -= Y W.
 *
 * Both products are computed transposed, with a warp's 16 columns of C as the left factor. W then comes out of the
 * first in the registers, and in the very layout, that the second takes it from. The block walks down its rows for the
 * first product and back up for the second, so that it meets first what it saw last; one ring of STAGES buffers runs
 * through both. When there are too few columns to fill the GPU, the blocks of a cluster share the rows. */
#include "cluster_sum.cuh"
#include "problem.cuh"
#include "strip.cuh"

namespace qr {

template <Instruction INSTRUCTION, int WIDTH, int STRIPS, int CHUNK, int STAGES, bool ALIGNED>
class Update {
    static constexpr int THREADS = STRIPS * STRIP_THREADS;

  public:
    using Columns = Strip<CHUNK, ALIGNED>;

    struct Shared {
        float factors[STAGES][WIDTH * CHUNK];
        float strips[STAGES][STRIPS][CHUNK * STRIP_COLUMNS];
        ClusterSum<WIDTH / 2, THREADS> cluster_sum; /* Last, since a launch without clusters leaves it out. */
    };

    /* The reflectors begin at row and column `first`. This block is number `rank` of the `blocks` that share the
     * rows. */
    __device__ Update(Shared &shared, const BlockFactors &factors, const Columns &strip, int first, int rank,
                      int blocks)
        : shared(shared), factors(factors), strip(strip), v(factors.v_at(first, 0)), y(factors.y_at(first, 0)),
          rank(rank), blocks(blocks) {
        const int all_chunks = (strip.rows - first + CHUNK - 1) / CHUNK;
        const int skipped = all_chunks * rank / blocks;
        top = first + skipped * CHUNK;
        chunks = all_chunks * (rank + 1) / blocks - skipped;
    }

    __device__ void run() {
#pragma unroll 1
        for (int step = 0; step < STAGES - 1; step++)
            fetch(step);

        Lines<WIDTH> w = project();
        if (blocks > 1) {
            shared.cluster_sum.add(w.values, rank, blocks);
            cluster_arrive();
        }

        admit_next_kernel();
        subtract(LeftFactor<WIDTH>(w));
        if (blocks > 1)
            cluster_wait();
    }

  private:
    __device__ Lines<WIDTH> project() {
        Lines<WIDTH> w = {};
#pragma unroll 1
        for (int chunk = 0; chunk < chunks; chunk++) {
            begin_step(chunk);
            add_product<INSTRUCTION>(w, 1, LeftFactor<CHUNK>(strip.read(strip_buffer(chunk))), factor_buffer(chunk));
        }
        return w;
    }

    __device__ void subtract(const LeftFactor<WIDTH> &w) {
#pragma unroll 1
        for (int step = chunks; step < 2 * chunks; step++) {
            const int chunk = 2 * chunks - 1 - step;
            begin_step(step);

            Lines<CHUNK> columns = strip.read(strip_buffer(chunk));
            add_product<INSTRUCTION>(columns, -1, w, factor_buffer(step));
            strip.write(top + chunk * CHUNK, columns);
        }
    }

    /* Waits for this step's data, and refills the buffers that the step before has left. */
    __device__ void begin_step(int step) {
        await_copies<STAGES - 2>();
        if constexpr (INSTRUCTION == Instruction::wgmma)
            warpgroup_publish();
        __syncthreads();
        fetch(step + STAGES - 1);
    }

    /* Steps 0 to chunks - 1 go down with V, and as many again go up with Y. The last STAGES chunks of C stay in the
     * ring over the turn. */
    __device__ void fetch(int step) {
        const int chunk = step < chunks ? step : 2 * chunks - 1 - step;
        const int row = top + chunk * CHUNK;
        if (step < chunks || (chunk >= 0 && chunk < chunks - STAGES))
            strip.fetch(strip_buffer(chunk), row);

        if (step < chunks)
            fetch_right_factor<WIDTH, CHUNK, THREADS>(factor_buffer(step), v + row, factors.rows, WIDTH,
                                                      strip.rows - row);
        else if (chunk >= 0)
            fetch_right_factor<CHUNK, WIDTH, THREADS>(factor_buffer(step), y + row * factors.width, factors.width,
                                                      strip.rows - row, WIDTH);
        commit_copies();
    }

    __device__ float *factor_buffer(unsigned step) const {
        return shared.factors[step % STAGES];
    }

    __device__ float *strip_buffer(unsigned chunk) const {
        return shared.strips[chunk % STAGES][threadIdx.x / STRIP_THREADS];
    }

    Shared &shared;
    const BlockFactors factors;
    const Columns strip;
    const float *const v; /* Row 0 of the reflectors to apply. */
    const float *const y;
    const int rank;
    const int blocks;
    int top;
    int chunks;
};

/* Applies the WIDTH reflectors from `first` on, a panel or a whole block, to the columns from `begin` to `end` of H. A
 * panel is also applied to the earlier columns of its block's Y. A cluster of `blocks` blocks takes TILE_COLUMNS of
 * these columns, of one of the matrices from number `skipped` on. */
template <Instruction INSTRUCTION, int WIDTH, int TILE_COLUMNS, int CHUNK, int STAGES, bool ALIGNED>
__global__ void __launch_bounds__(TILE_COLUMNS / STRIP_COLUMNS * STRIP_THREADS)
    apply_reflectors(const float *a, float *h, float *scratch, long long skipped, int n, int block_width, int first,
                     int begin, int end, int blocks) {
    using Tile = Update<INSTRUCTION, WIDTH, TILE_COLUMNS / STRIP_COLUMNS, CHUNK, STAGES, ALIGNED>;
    using Columns = typename Tile::Columns;
    const int y_columns = WIDTH == PANEL_WIDTH ? first % block_width : 0;
    const int tiles = (y_columns + end - begin + TILE_COLUMNS - 1) / TILE_COLUMNS;
    const long long index = skipped + blockIdx.x / blocks / tiles;
    const Matrix matrix(a, h, n, index, first);
    const BlockFactors factors(scratch, n, block_width, index);

    const int y_column = blockIdx.x / blocks % tiles * TILE_COLUMNS + threadIdx.x / STRIP_THREADS * STRIP_COLUMNS;
    const int h_column = begin + y_column - y_columns;
    const Columns of_y = {factors.y + y_column, factors.y + y_column, block_width, n, STRIP_COLUMNS, true};
    const Columns of_h = {matrix.source + h_column, matrix.h + h_column, n, n, end - h_column, false};
    const bool in_y = WIDTH == PANEL_WIDTH && y_column < y_columns;
    Tile tile(shared_memory<typename Tile::Shared>(), factors, in_y ? of_y : of_h, first, blockIdx.x % blocks, blocks);

    await_previous_kernel();
    tile.run();
}

} // namespace qr
