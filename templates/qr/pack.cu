/* Makes the factors of factors.cuh from reflectors as LAPACK stores them.
 *
 * No block of reflectors depends on another, so three launches serve them all: V, its products with itself, and the
 * couplings. Block b of WIDTH reflectors begins at row and column b WIDTH, and has its factors `block_stride` floats
 * after those of the one before. */
#include "factors.cuh"

namespace qr {

constexpr int PACK_WARPS = 4;
static_assert(PACK_WARPS * TILE_ROWS == CHUNK_ROWS);

/* geqrf's reflectors have no element above 1, and a tau of at least 1. A longer one has a smaller tau, and this power
 * of two brings it back into the range of the factors. */
__device__ inline float shortening(float tau) {
    return power_of_two(min((exponent_of(fabsf(tau)) + 1) >> 1, 0));
}

/* The grid is (matrix and chunk, panel). A warp takes a tile, and a lane a column. */
template <int WIDTH>
__global__ void __launch_bounds__(32 * PACK_WARPS)
    pack_reflectors(const float *h, long long stride, int pitch, int rows, int reflectors, const float *tau,
                    int tau_stride, float *factors, long long factor_stride, long long block_stride) {
    const int chunks = (rows + CHUNK_ROWS - 1) / CHUNK_ROWS;
    const long long matrix = blockIdx.x / chunks;
    const int place = blockIdx.y * PANEL_WIDTH + threadIdx.x % WARP_SIZE;
    const int column = reflector_at(place);
    const int block = column / WIDTH;
    const int chunk_top = block * WIDTH + blockIdx.x % chunks * CHUNK_ROWS;
    const int top = chunk_top + threadIdx.x / WARP_SIZE * TILE_ROWS;

    await_previous_kernel();
    admit_next_kernel();
    if (chunk_top >= rows)
        return;

    h += matrix * stride + static_cast<long long>(top) * pitch + column;
    const float own_tau = column < reflectors ? tau[matrix * tau_stride + column] : 0;
    Floats<TILE_ROWS> v;
#pragma unroll
    for (int i = 0; i < TILE_ROWS; i++)
        v[i] = column >= reflectors || top + i >= rows ? 0 : top + i > column ? h[i * pitch] : top + i == column;

    const BlockFactors own = {factors + matrix * factor_stride + block * block_stride, WIDTH};
#pragma unroll
    for (int half = 0; half < 2; half++) {
        Floats<8> group;
#pragma unroll
        for (int i = 0; i < 8; i++)
            group[i] = own_tau == 0 ? 0 : v[i / 2 * 4 + half * 2 + i % 2] * (shortening(own_tau) * FACTOR_SCALE);
        own.v_from(top - block * WIDTH).store_group(half, place % WIDTH, group);
    }
}

/* The coupling that has number `number`, counted through the `blocks` blocks of one matrix after another. */
template <int WIDTH>
struct Coupling {
    static constexpr int PER_BLOCK = coupling_index(0, WIDTH / PANEL_WIDTH);

    long long matrix;
    int block;
    int i;
    int j = 0;

    __device__ Coupling(int number, int blocks)
        : matrix(number / PER_BLOCK / blocks), block(number / PER_BLOCK % blocks), i(number % PER_BLOCK) {
        while (i > j)
            i -= ++j;
    }
};

/* `shares` neighbouring blocks divide the rows of one V_i^T V_j. Each writes its terms, transposed, to `sums`. */
template <int WIDTH>
__global__ void __launch_bounds__(32 * PACK_WARPS)
    multiply_panels(float *factors, long long factor_stride, long long block_stride, int rows, int blocks, float *sums,
                    int shares) {
    __shared__ __align__(16) float of_warps[PACK_WARPS][PANEL_WIDTH][PANEL_WIDTH];
    const Coupling<WIDTH> own(blockIdx.x / shares, blocks);
    const BlockFactors own_factors = {factors + own.matrix * factor_stride + own.block * block_stride, WIDTH};
    const int tiles = (rows - own.block * WIDTH + TILE_ROWS - 1) / TILE_ROWS;
    const int warp = threadIdx.x / WARP_SIZE;
    const int lane = threadIdx.x % WARP_SIZE;

    await_previous_kernel();
    admit_next_kernel();
    Quad terms[2][4] = {};
#pragma unroll 2
    for (int tile = blockIdx.x % shares * PACK_WARPS + warp; tile < tiles; tile += shares * PACK_WARPS) {
        const SplitMatrix<CHUNK_ROWS> v = own_factors.v_from(tile * TILE_ROWS);
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const LeftHalves left[1] = {
                {v.load_global(0, 4 * own.j + 2 * half), v.load_global(0, 4 * own.j + 2 * half + 1)}};
#pragma unroll
            for (int eighth = 0; eighth < 4; eighth++) {
                const RightHalves right[1] = {v.load_global(0, 4 * own.i + eighth)};
                terms[half][eighth] += multiply(left, right);
            }
        }
    }

#pragma unroll
    for (int half = 0; half < 2; half++)
#pragma unroll
        for (int eighth = 0; eighth < 4; eighth++)
#pragma unroll
            for (int place = 0; place < 4; place++)
                of_warps[warp][16 * half + place / 2 * 8 + lane / 4][8 * eighth + lane % 4 * 2 + place % 2] =
                    terms[half][eighth][place] * (1 / (FACTOR_SCALE * FACTOR_SCALE));
    __syncthreads();

    sums += static_cast<long long>(blockIdx.x) * SQUARE_FLOATS;
    for (int place = 4 * threadIdx.x; place < SQUARE_FLOATS; place += 4 * PACK_WARPS * WARP_SIZE)
        store_global(sums + place, add_rows<PACK_WARPS, 4, SQUARE_FLOATS>(&of_warps[0][0][0] + place));
}

/* Replaces a panel's V^T V by its T, both transposed and by place. A lane makes one row of T, as LAPACK's larft makes
 * them all. */
__device__ inline void make_triangle(float (&square)[PANEL_WIDTH][PANEL_WIDTH], float own_tau) {
    Floats<PANEL_WIDTH> row;
#pragma unroll
    for (int j = 0; j < PANEL_WIDTH; j++) {
        float sum = 0;
#pragma unroll
        for (int between = 0; between < j; between++)
            sum = fmaf(row[between], square[place_of_reflector(j)][place_of_reflector(between)], sum);
        row[j] = __shfl_sync(WHOLE_WARP, own_tau, j) * (threadIdx.x == j ? 1 : -sum);
    }

    __syncwarp();
#pragma unroll
    for (int j = 0; j < PANEL_WIDTH; j++)
        square[place_of_reflector(j)][place_of_reflector(threadIdx.x)] = row[j];
    __syncwarp();
}

/* A warp per coupling. `sums` has `terms` places for each, and its product in the first. */
template <int WIDTH>
__global__ void __launch_bounds__(WARP_SIZE)
    write_couplings(float *factors, long long factor_stride, long long block_stride, const float *tau, int reflectors,
                    const float *sums, int terms) {
    __shared__ __align__(16) float square[PANEL_WIDTH][PANEL_WIDTH];
    const Coupling<WIDTH> own(blockIdx.x, (reflectors + WIDTH - 1) / WIDTH);
    const BlockFactors own_factors = {factors + own.matrix * factor_stride + own.block * block_stride, WIDTH};
    const int reflector = own.block * WIDTH + own.j * PANEL_WIDTH + threadIdx.x;
    sums += static_cast<long long>(blockIdx.x) * terms * SQUARE_FLOATS;

    await_previous_kernel();
    admit_next_kernel();
#pragma unroll
    for (int j = 0; j < PANEL_WIDTH; j++)
        square[j][threadIdx.x] = sums[j * PANEL_WIDTH + threadIdx.x];
    __syncwarp();
    if (own.i == own.j) {
        const float own_tau = reflector < reflectors ? tau[own.matrix * reflectors + reflector] : 0;
        make_triangle(square, own_tau / (shortening(own_tau) * shortening(own_tau)));
    }

#pragma unroll
    for (int column = threadIdx.x / 4; column < PANEL_WIDTH; column += WARP_SIZE / 4) {
        const int group = threadIdx.x % 4;
        own_factors.coupling(own.i, own.j)
            .store_group(group, column, load<8>(&square[column][8 * group]) * FACTOR_SCALE);
    }
}

} // namespace qr
