// C = A B in single precision, for row-major matrices of any size: A is m x k, and B is k x n.
//
// A block computes a TILE_M x TILE_N tile of C, taking DEPTH columns of A and rows of B through shared memory at a
// time. Each thread keeps ROWS x COLUMNS sums in registers, so one value read from shared memory feeds several
// multiply-adds. The next slices are fetched into registers while the current ones are multiplied.

// A thread's rows and columns come in runs of four: one 16-byte read from shared memory.
constexpr int RUN = 4;

// A HEIGHT x WIDTH window of a matrix, spread over the registers of a block. What lies outside the matrix is zero.
template <int HEIGHT, int WIDTH, int THREADS>
struct Slice {
    static constexpr int PER_THREAD = HEIGHT * WIDTH / THREADS;
    static_assert(PER_THREAD * THREADS == HEIGHT * WIDTH, "every thread takes an equal share");
    float values[PER_THREAD];

    static __device__ int row(int item) {
        return (item * THREADS + threadIdx.x) / WIDTH;
    }

    static __device__ int column(int item) {
        return (item * THREADS + threadIdx.x) % WIDTH;
    }

    __device__ void fetch(const float *matrix, int height, int width, int top, int left) {
        const float *corner = matrix + static_cast<long long>(top) * width + left;
#pragma unroll
        for (int item = 0; item < PER_THREAD; item++) {
            const bool inside = row(item) < height - top && column(item) < width - left;
            values[item] = inside ? corner[row(item) * width + column(item)] : 0.0f;
        }
    }
};

// Where, along one side of a tile, a thread's i-th value lies. PEERS threads share that side.
template <int PEERS>
__device__ int position(int thread, int i) {
    return (i / RUN * PEERS + thread) * RUN + i % RUN;
}

template <int PEERS, int COUNT>
__device__ void read_runs(const float *line, int thread, float (&values)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT; i += RUN) {
        const float4 run = *reinterpret_cast<const float4 *>(line + position<PEERS>(thread, i));
        values[i] = run.x;
        values[i + 1] = run.y;
        values[i + 2] = run.z;
        values[i + 3] = run.w;
    }
}

template <int TILE_M, int TILE_N, int DEPTH, int ROWS, int COLUMNS>
struct Tile {
    static constexpr int THREADS_DOWN = TILE_M / ROWS;
    static constexpr int THREADS_ACROSS = TILE_N / COLUMNS;
    static constexpr int THREADS = THREADS_DOWN * THREADS_ACROSS;
    using SliceOfA = Slice<TILE_M, DEPTH, THREADS>;
    using SliceOfB = Slice<DEPTH, TILE_N, THREADS>;

    alignas(16) float a[DEPTH][TILE_M + RUN]; // Transposed, and padded so that the transposing stores spread out.
    alignas(16) float b[DEPTH][TILE_N];

    __device__ void store(const SliceOfA &from_a, const SliceOfB &from_b) {
#pragma unroll
        for (int item = 0; item < SliceOfA::PER_THREAD; item++) {
            a[SliceOfA::column(item)][SliceOfA::row(item)] = from_a.values[item];
        }
#pragma unroll
        for (int item = 0; item < SliceOfB::PER_THREAD; item++) {
            b[SliceOfB::row(item)][SliceOfB::column(item)] = from_b.values[item];
        }
    }

    __device__ void accumulate(float (&sums)[ROWS][COLUMNS]) const {
#pragma unroll
        for (int step = 0; step < DEPTH; step++) {
            float of_a[ROWS];
            float of_b[COLUMNS];
            read_runs<THREADS_DOWN>(a[step], threadIdx.x / THREADS_ACROSS, of_a);
            read_runs<THREADS_ACROSS>(b[step], threadIdx.x % THREADS_ACROSS, of_b);
#pragma unroll
            for (int i = 0; i < ROWS * COLUMNS; i++) {
                sums[i / COLUMNS][i % COLUMNS] += of_a[i / COLUMNS] * of_b[i % COLUMNS];
            }
        }
    }
};

template <int TILE_M, int TILE_N, int DEPTH, int ROWS, int COLUMNS>
__global__ void __launch_bounds__(TILE_M / ROWS * (TILE_N / COLUMNS))
    matmul(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int m, int n, int k) {
    using Shared = Tile<TILE_M, TILE_N, DEPTH, ROWS, COLUMNS>;
    __shared__ Shared tile;
    const int top = blockIdx.y * TILE_M;
    const int left = blockIdx.x * TILE_N;

    typename Shared::SliceOfA next_a;
    typename Shared::SliceOfB next_b;
    next_a.fetch(a, m, k, top, 0);
    next_b.fetch(b, k, n, 0, left);

    float sums[ROWS][COLUMNS] = {};
    for (int done = 0; done < k; done += DEPTH) {
        tile.store(next_a, next_b);
        __syncthreads();
        next_a.fetch(a, m, k, top, done + DEPTH);
        next_b.fetch(b, k, n, done + DEPTH, left);
        tile.accumulate(sums);
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        const int row = top + position<Shared::THREADS_DOWN>(threadIdx.x / Shared::THREADS_ACROSS, i / COLUMNS);
        const int column = left + position<Shared::THREADS_ACROSS>(threadIdx.x % Shared::THREADS_ACROSS, i % COLUMNS);
        if (row < m && column < n) {
            c[static_cast<long long>(row) * n + column] = sums[i / COLUMNS][i % COLUMNS];
        }
    }
}
