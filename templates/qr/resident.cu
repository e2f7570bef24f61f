/* Factors a whole small matrix, or the last corner of a large one, in the registers of a block, a warp or part of one.
 *
 * A team of LANES lanes of one warp shares a column, so its sums never leave the warp, and the only barrier per column
 * is the one that hands the next pivot round. That pivot travels as it is, while the reflector is still being worked
 * out, and every thread updates its own copy. Rows and columns are dealt out in turn, which keeps all threads equally
 * busy as the corner shrinks. The code is unrolled once per LANES columns, so what is finished costs nothing. */
#include "householder.cuh"

namespace qr {

template <int HEIGHT, int WIDTH, int THREADS, int LANES>
class ResidentMatrix {
    static constexpr int TEAMS = THREADS / LANES;
    static constexpr int SPAN = THREADS < WARP_SIZE ? THREADS : WARP_SIZE; /* The matrix's lanes in a warp. */
    static constexpr int WARP_TEAMS = SPAN / LANES;
    static constexpr int ROWS = HEIGHT / LANES;
    static constexpr int COLUMNS = (WIDTH + TEAMS - 1) / TEAMS;
    static constexpr int QUADS = (ROWS + 3) / 4;
    static constexpr int MOST_PIVOTS = HEIGHT < WIDTH ? HEIGHT : WIDTH;
    static_assert(HEIGHT % LANES == 0 && TEAMS % LANES == 0);

    using Column = Floats<4 * QUADS>;

  public:
    struct Shared {
        struct {
            alignas(16) float column[QUADS][LANES][4];
            float product; /* With the tail of the pivot before it. */
        } pivots[2];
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

    __device__ void factor() {
        publish<0>(0, 0);
        synchronise();
        x = receive<0>(0);
        eliminate_from<0>();
        synchronise();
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
    __device__ static void synchronise() {
        if constexpr (THREADS <= WARP_SIZE)
            __syncwarp();
        else
            __syncthreads();
    }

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
        for (int distance = WARP_TEAMS; distance < SPAN; distance *= 2)
#pragma unroll
            for (int index = COUNT - 1; index >= FIRST; index--)
                values[index] += __shfl_xor_sync(WHOLE_WARP, values[index], distance);
    }

    /* What the member of this team that holds row `pivot` passes. */
    __device__ static float from_head(float value, unsigned pivot) {
        return LANES == 1 ? value
                          : __shfl_sync(WHOLE_WARP, value, pivot % LANES * WARP_TEAMS + threadIdx.x % WARP_TEAMS, SPAN);
    }

    /* Does nothing unless column `pivot` is this thread's number `c`. */
    template <int TOP>
    __device__ void publish(unsigned pivot, int c) {
#pragma unroll
        for (int quad = TOP / 4; quad < QUADS; quad++)
            store_shared_if(column(c) == pivot, shared.pivots[pivot % 2].column[quad][member], tile[c].part(4 * quad));
    }

    template <int TOP>
    __device__ Column receive(unsigned pivot) const {
        Column rows;
#pragma unroll
        for (int quad = TOP / 4; quad < QUADS; quad++)
            rows.set_part(4 * quad, load<4>(shared.pivots[pivot % 2].column[quad][member]));
        return rows;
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

    /* Eliminates the columns whose heads lie in the registers' row TOP, then goes on to the next. */
    template <int TOP>
    __device__ void eliminate_from() {
#pragma unroll 1
        for (int pivot = TOP * LANES; pivot < min(pivots, (TOP + 1) * LANES); pivot++)
            eliminate<TOP, TOP * LANES / TEAMS, (TOP + 1) * LANES / TEAMS>(pivot);
        if constexpr ((TOP + 1) * LANES < MOST_PIVOTS)
            eliminate_from<TOP + 1>();
    }

    /* Registers above row TOP and before column LEFT are final. The next pivot lies in column LEFT or RIGHT. */
    template <int TOP, int LEFT, int RIGHT>
    __device__ void eliminate(unsigned pivot) {
        auto &next = shared.pivots[(pivot + 1) % 2];
        const float head = from_head(x[TOP], pivot);
        x[TOP] = row(TOP) > pivot ? x[TOP] : 0;
#pragma unroll
        for (int c = LEFT; c <= RIGHT && c < COLUMNS; c++)
            publish<TOP>(pivot + 1, c);

        float heads[COLUMNS];
        float products[COLUMNS + 1];
        products[COLUMNS] = product<TOP>(x, x);
#pragma unroll
        for (int c = LEFT; c < COLUMNS; c++) {
            heads[c] = from_head(tile[c][TOP], pivot);
            products[c] = product<TOP>(x, tile[c]);
        }
        add_over_team<LEFT>(products);
#pragma unroll
        for (int c = LEFT; c <= RIGHT && c < COLUMNS; c++)
            store_shared_if(column(c) == pivot + 1 && member == 0, &next.product, products[c]);

        const Reflector reflector = make_reflector(head, products[COLUMNS]);
        synchronise();
        const float next_weight = reflector.weight(next.column[TOP / 4][pivot % LANES][TOP % 4], next.product);
        const Column next_column = receive<TOP>(pivot + 1);

        float weights[COLUMNS];
#pragma unroll
        for (int c = LEFT; c < COLUMNS; c++)
            weights[c] = reflector.weight(heads[c], products[c]);
        weights[LEFT] = column(LEFT) > pivot ? weights[LEFT] : 0;

        x[TOP] = row(TOP) == pivot ? reflector.lead : x[TOP];
#pragma unroll
        for (int i = TOP; i < ROWS; i++) {
#pragma unroll
            for (int c = LEFT; c < COLUMNS; c++)
                tile[c][i] = fmaf(-weights[c], x[i], tile[c][i]);
            x[i] = fmaf(-next_weight, x[i], next_column[i]);
        }

        if (thread == 0)
            shared.reflectors[pivot] = reflector;
    }

    Shared &shared;
    const int height;
    const int width;
    const int pivots = min(height, width);
    const unsigned thread = THREADS <= WARP_SIZE ? threadIdx.x % THREADS : threadIdx.x;
    const int team = thread / SPAN * WARP_TEAMS + thread % WARP_TEAMS;
    const int member = thread % SPAN / WARP_TEAMS;
    Column tile[COLUMNS] = {};
    Column x; /* This thread's rows of the pivot, with the very bits that its own team has. */
    ColumnScale scales[COLUMNS];
};

/* A block factors MATRICES matrices, with THREADS threads each; several only if they need no barrier. A matrix has
 * `rows` x `columns` elements: HEIGHT x WIDTH, or up to 15 fewer each way. The kernel reads `input`, or its target when
 * `in_place`. NEIGHBOURS blocks are to fit on a multiprocessor. */
template <int HEIGHT, int WIDTH, int THREADS, int LANES, int MATRICES, int NEIGHBOURS>
__global__ void __launch_bounds__(THREADS *MATRICES, NEIGHBOURS)
    factor_resident(const float *input, float *target, bool in_place, long long stride, int pitch, int rows,
                    int columns, float *tau, int tau_stride, long long batch) {
    static_assert(MATRICES == 1 || THREADS <= WARP_SIZE);
    using Corner = ResidentMatrix<HEIGHT, WIDTH, THREADS, LANES>;
    __shared__ typename Corner::Shared shared[MATRICES];

    const int slot = MATRICES == 1 ? 0 : threadIdx.x / THREADS;
    const long long matrix = static_cast<long long>(blockIdx.x) * MATRICES + slot;
    const bool exists = MATRICES == 1 || matrix < batch;
    Corner corner(shared[slot], rows, columns);

    await_previous_kernel();
    corner.read((in_place ? target : input) + (exists ? matrix : batch - 1) * stride, pitch);
    corner.factor();
    if (exists)
        corner.write(target + matrix * stride, tau + matrix * tau_stride, pitch);
}

} // namespace qr
