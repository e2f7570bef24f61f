/* Factors a whole small matrix, or the last corner of a large one, in the registers of one warp or one block.
 *
 * A team of LANES lanes of one warp shares a column, so its sums never leave the warp, and the only barrier per column
 * is the one that hands the pivot column round. Rows and columns are dealt out in turn, which keeps all threads equally
 * busy as the corner shrinks; the code is unrolled once per LANES columns, so finished rows and columns cost
 * nothing. */
#include "householder.cuh"

namespace qr {

template <int HEIGHT, int WIDTH, int THREADS, int LANES>
class ResidentMatrix {
    static constexpr int TEAMS = THREADS / LANES;
    static constexpr int WARP_TEAMS = WARP_SIZE / LANES;
    static constexpr int ROWS = HEIGHT / LANES;
    static constexpr int COLUMNS = (WIDTH + TEAMS - 1) / TEAMS;
    static constexpr int QUADS = (ROWS + 3) / 4;
    static constexpr int MOST_PIVOTS = HEIGHT < WIDTH ? HEIGHT : WIDTH;
    static_assert(HEIGHT % LANES == 0 && TEAMS % LANES == 0);

    using Column = Floats<4 * QUADS>;

  public:
    struct Shared {
        alignas(16) float pivots[2][QUADS][LANES][4];
        Reflector reflectors[MOST_PIVOTS];
    };

    __device__ ResidentMatrix(Shared &shared, int height, int width) : shared(shared), height(height), width(width) {
    }

    __device__ void read(const float *source, int pitch) {
        source += member * pitch + team;
#pragma unroll
        for (int i = 0; i < ROWS; i++, source += LANES * pitch)
#pragma unroll
            for (int c = 0; c < COLUMNS; c++)
                if (exists(i, c))
                    tile[c][i] = source[c * TEAMS];

        float norms[COLUMNS] = {};
#pragma unroll
        for (int i = 0; i < ROWS; i++)
#pragma unroll
            for (int c = 0; c < COLUMNS; c++)
                norms[c] += fabsf(tile[c][i]);
        add_over_team<0>(norms);

#pragma unroll
        for (int c = 0; c < COLUMNS; c++) {
            scales[c] = ColumnScale(norms[c]);
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                tile[c][i] *= scales[c].factor();
        }
    }

    /* Eliminates the columns whose heads lie in the registers' row TOP, then goes on to the next. */
    template <int TOP = 0>
    __device__ void factor() {
#pragma unroll 1
        for (int pivot = TOP * LANES; pivot < min(pivots, (TOP + 1) * LANES); pivot++)
            eliminate<TOP, TOP * LANES / TEAMS>(pivot);

        if constexpr ((TOP + 1) * LANES < MOST_PIVOTS)
            factor<TOP + 1>();
        else
            __syncthreads();
    }

    __device__ void write(float *h, float *tau, int pitch) const {
        ColumnOutput outputs[COLUMNS];
#pragma unroll
        for (int c = 0; c < COLUMNS; c++) {
            const Reflector reflector = shared.reflectors[min(column(c), pivots - 1)];
            outputs[c] = column_output(reflector, scales[c]);
            if (member == 0 && column(c) < pivots)
                tau[column(c)] = reflector.tau();
        }

        h += member * pitch + team;
#pragma unroll
        for (int i = 0; i < ROWS; i++, h += LANES * pitch)
#pragma unroll
            for (int c = 0; c < COLUMNS; c++)
                if (exists(i, c))
                    h[c * TEAMS] = outputs[c].element(tile[c][i], row(i) - column(c));
    }

  private:
    __device__ int row(int i) const {
        return i * LANES + member;
    }

    __device__ int column(int c) const {
        return c * TEAMS + team;
    }

    /* Only the last 16 rows and columns can be missing. */
    __device__ bool exists(int i, int c) const {
        return ((i + 1) * LANES <= HEIGHT - 16 || row(i) < height) &&
               ((c + 1) * TEAMS <= WIDTH - 16 || column(c) < width);
    }

    /* Sums the values from FIRST on side by side, so that the shuffles' latencies overlap. */
    template <int FIRST, int COUNT>
    __device__ static void add_over_team(float (&values)[COUNT]) {
#pragma unroll
        for (int distance = WARP_TEAMS; distance < WARP_SIZE; distance *= 2)
#pragma unroll
            for (int index = COUNT - 1; index >= FIRST; index--)
                values[index] += __shfl_xor_sync(WHOLE_WARP, values[index], distance);
    }

    /* What the member of this team that holds row `pivot` passes. */
    __device__ static float from_head(float value, unsigned pivot) {
        return LANES == 1 ? value
                          : __shfl_sync(WHOLE_WARP, value, pivot % LANES * WARP_TEAMS + threadIdx.x % WARP_TEAMS);
    }

    /* Gives every thread its rows of the pivot column's tail in `x`, and returns the head. */
    template <int TOP, int LEFT>
    __device__ float share_pivot(unsigned pivot, Column &x) {
        auto &buffer = shared.pivots[pivot % 2];
        if (column(LEFT) == pivot) {
#pragma unroll
            for (int quad = TOP / 4; quad < QUADS; quad++)
                store_shared(buffer[quad][member], tile[LEFT].part(4 * quad));
        }

        if constexpr (THREADS == WARP_SIZE)
            __syncwarp();
        else
            __syncthreads();

#pragma unroll
        for (int quad = TOP / 4; quad < QUADS; quad++)
            x.set_part(4 * quad, load<4>(buffer[quad][member]));
        x[TOP] = row(TOP) > pivot ? x[TOP] : 0;
        return buffer[TOP / 4][pivot % LANES][TOP % 4];
    }

    /* Two chains of additions hide each other's latency. */
    template <int TOP>
    __device__ static float product(const Column &x, const Column &y) {
        float sums[2] = {};
#pragma unroll
        for (int i = TOP; i < ROWS; i++)
            sums[i % 2] = fmaf(x[i], y[i], sums[i % 2]);
        return sums[0] + sums[1];
    }

    /* Registers above row TOP and before column LEFT are final. */
    template <int TOP, int LEFT>
    __device__ void eliminate(int pivot) {
        Column x;
        const float head = share_pivot<TOP, LEFT>(pivot, x);

        float heads[COLUMNS];
        float products[COLUMNS + 1];
        products[COLUMNS] = product<TOP>(x, x);
#pragma unroll
        for (int c = LEFT; c < COLUMNS; c++) {
            heads[c] = from_head(tile[c][TOP], pivot);
            products[c] = product<TOP>(x, tile[c]);
        }
        add_over_team<LEFT>(products);

        const Reflector reflector = make_reflector(head, products[COLUMNS]);
        float weights[COLUMNS];
#pragma unroll
        for (int c = LEFT; c < COLUMNS; c++)
            weights[c] = reflector.weight(heads[c], products[c]);
        weights[LEFT] = column(LEFT) > pivot ? weights[LEFT] : 0;

        x[TOP] = row(TOP) == pivot ? reflector.lead : x[TOP];
#pragma unroll
        for (int c = LEFT; c < COLUMNS; c++)
#pragma unroll
            for (int i = TOP; i < ROWS; i++)
                tile[c][i] = fmaf(-weights[c], x[i], tile[c][i]);

        if (threadIdx.x == 0)
            shared.reflectors[pivot] = reflector;
    }

    Shared &shared;
    const int height;
    const int width;
    const int pivots = min(height, width);
    const int team = threadIdx.x / WARP_SIZE * WARP_TEAMS + threadIdx.x % WARP_TEAMS;
    const int member = threadIdx.x % WARP_SIZE / WARP_TEAMS;
    Column tile[COLUMNS] = {};
    ColumnScale scales[COLUMNS];
};

/* One block per matrix factors `rows` x `columns` elements: HEIGHT x WIDTH, or up to 15 fewer each way. It reads
 * `input`, or its target when `in_place`. NEIGHBOURS
 * blocks are to fit on a multiprocessor. */
template <int HEIGHT, int WIDTH, int THREADS, int LANES, int NEIGHBOURS>
__global__ void __launch_bounds__(THREADS, NEIGHBOURS)
    factor_resident(const float *input, float *target, bool in_place, long long stride, int pitch, int rows,
                    int columns, float *tau, int tau_stride) {
    using Corner = ResidentMatrix<HEIGHT, WIDTH, THREADS, LANES>;
    __shared__ typename Corner::Shared shared;

    const long long matrix = blockIdx.x;
    Corner corner(shared, rows, columns);

    await_previous_kernel();
    corner.read((in_place ? target : input) + matrix * stride, pitch);
    corner.factor();
    corner.write(target + matrix * stride, tau + matrix * tau_stride, pitch);
}

} // namespace qr
