#include "tools/benchmark/kernels/peers/lapack.cuh"

#include <new>

constexpr int STREAMS = 16;
constexpr int TILE = 32;

struct Lane {
    cudaStream_t stream;
    cudaEvent_t done;
    cusolverDnHandle_t solver;
};

struct Solvers {
    Routine routine;
    Lane lanes[STREAMS];
    cudaEvent_t start;

    /* The scratch holds the operands, each lane's work space, and each lane's status. */
    size_t operand_floats;
    int work_floats;
};

Batch::Batch(const peer_context *peer_context)
    : count(static_cast<int>(peer_context_dimension(peer_context, "batch"))),
      m(static_cast<int>(peer_context_dimension(peer_context, "m"))),
      n(static_cast<int>(peer_context_dimension(peer_context, "n"))) {
}

/* Blocks of 32 x 8 threads, one per matrix and tile. */
static __global__ void transpose(const float *source, float *target, size_t rows, size_t columns) {
    __shared__ float tile[TILE][TILE + 1];
    const size_t matrix = blockIdx.x * rows * columns;
    const size_t top = blockIdx.y * TILE;
    const size_t left = blockIdx.z * TILE;

    for (int i = threadIdx.y; i < TILE; i += blockDim.y) {
        if (top + i < rows && left + threadIdx.x < columns)
            tile[i][threadIdx.x] = source[matrix + (top + i) * columns + left + threadIdx.x];
    }
    __syncthreads();
    for (int j = threadIdx.y; j < TILE; j += blockDim.y) {
        if (left + j < columns && top + threadIdx.x < rows)
            target[matrix + (left + j) * rows + top + threadIdx.x] = tile[threadIdx.x][j];
    }
}

bool enqueue_transpose(const peer_context *peer_context, const float *source, float *target, int rows, int columns,
                       error *err) {
    const dim3 grid(Batch(peer_context).count, (rows + TILE - 1) / TILE, (columns + TILE - 1) / TILE);
    transpose<<<grid, dim3(TILE, 8), 0, peer_context->stream>>>(source, target, rows, columns);
    return succeeded(cudaGetLastError(), err);
}

static bool open_lane(Lane &lane, error *err) {
    TRY(succeeded(cudaStreamCreateWithFlags(&lane.stream, cudaStreamNonBlocking), err));
    TRY(succeeded(cudaEventCreateWithFlags(&lane.done, cudaEventDisableTiming), err));
    TRY(succeeded(cusolverDnCreate(&lane.solver), err));
    return succeeded(cusolverDnSetStream(lane.solver, lane.stream), err);
}

/* Every STREAMS-th matrix, between a fork from the peer's stream and a join. */
static bool enqueue_lane(const peer_context *peer_context, Solvers &solvers, int index, error *err) {
    const Lane &lane = solvers.lanes[index];
    const size_t work_floats = solvers.work_floats;
    float *work = static_cast<float *>(peer_context->scratch) + solvers.operand_floats;
    int *status = reinterpret_cast<int *>(work + STREAMS * work_floats) + index;

    TRY(succeeded(cudaStreamWaitEvent(lane.stream, solvers.start), err));
    for (int matrix = index; matrix < Batch(peer_context).count; matrix += STREAMS) {
        const SolverCall call = {peer_context,         lane.solver, matrix, work + index * work_floats,
                                 &solvers.work_floats, status};
        TRY(succeeded(solvers.routine(call), err));
    }
    TRY(succeeded(cudaEventRecord(lane.done, lane.stream), err));
    return succeeded(cudaStreamWaitEvent(peer_context->stream, lane.done), err);
}

bool enqueue_solvers(const peer_context *peer_context, error *err) {
    auto &solvers = *static_cast<Solvers *>(peer_context->state);
    TRY(succeeded(cudaEventRecord(solvers.start, peer_context->stream), err));
    for (int index = 0; index < STREAMS; index++)
        TRY(enqueue_lane(peer_context, solvers, index, err));
    return true;
}

/* It ends with a run, because what the library allocates on first use cannot be captured. */
bool set_up_solvers(peer_context *peer_context, Routine routine, size_t floats, error *err) {
    constexpr int ALIGNMENT = 64;
    auto *solvers = new (std::nothrow) Solvers{.routine = routine};
    peer_context->state = solvers;
    if (!solvers)
        return error_out_of_memory(err);

    TRY(succeeded(cudaEventCreateWithFlags(&solvers->start, cudaEventDisableTiming), err));
    for (Lane &lane : solvers->lanes)
        TRY(open_lane(lane, err));

    TRY(succeeded(routine({peer_context, solvers->lanes[0].solver, 0, nullptr, &solvers->work_floats}), err));
    solvers->operand_floats = (floats + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    solvers->work_floats = (solvers->work_floats + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    const size_t words = solvers->operand_floats + STREAMS * (solvers->work_floats + size_t{1});
    TRY(peer_context_reserve(peer_context, words * sizeof(float), err));

    TRY(enqueue_solvers(peer_context, err));
    return succeeded(cudaStreamSynchronize(peer_context->stream), err);
}

void tear_down_solvers(peer_context *peer_context) {
    auto *solvers = static_cast<Solvers *>(peer_context->state);
    if (!solvers)
        return;

    for (const Lane &lane : solvers->lanes) {
        if (lane.solver)
            cusolverDnDestroy(lane.solver);
        if (lane.done)
            cudaEventDestroy(lane.done);
        if (lane.stream)
            cudaStreamDestroy(lane.stream);
    }
    if (solvers->start)
        cudaEventDestroy(solvers->start);
    delete solvers;
}
