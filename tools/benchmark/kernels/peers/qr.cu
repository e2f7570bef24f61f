/* cuSOLVER's geqrf, one call per matrix, dealt out over 16 streams. It wants its matrices by columns, so the batch is
 * transposed before and after, within the time. */
#include <cusolverDn.h>
#include <new>

#include "tools/benchmark/kernels/peers/common.cuh"

constexpr int STREAMS = 16;
constexpr int TILE = 32;

struct Lane {
    cudaStream_t stream;
    cudaEvent_t done;
    cusolverDnHandle_t solver;
};

struct Solvers {
    Lane lanes[STREAMS];
    cudaEvent_t start;
    int work_floats;
};

/* The peer's context's scratch. */
struct Room {
    float *work;
    float *by_columns;
    int *status;
};

/* Blocks of 32 x 8 threads, one per matrix and tile. */
static __global__ void transpose(const float *source, float *target, int n) {
    __shared__ float tile[TILE][TILE + 1];
    const size_t matrix = static_cast<size_t>(blockIdx.x) * n * n;
    const int top = blockIdx.y * TILE;
    const int left = blockIdx.z * TILE;

    for (int i = threadIdx.y; i < TILE; i += blockDim.y) {
        if (top + i < n && left + threadIdx.x < n)
            tile[i][threadIdx.x] = source[matrix + (top + i) * n + left + threadIdx.x];
    }
    __syncthreads();
    for (int j = threadIdx.y; j < TILE; j += blockDim.y) {
        if (left + j < n && top + threadIdx.x < n)
            target[matrix + (left + j) * n + top + threadIdx.x] = tile[threadIdx.x][j];
    }
}

static bool succeeded(cusolverStatus_t status, error *err) {
    return status == CUSOLVER_STATUS_SUCCESS || error_set(err, ERROR_DEVICE, "cuSOLVER's status is %d", int(status));
}

static bool open_lane(Lane &lane, error *err) {
    return succeeded(cudaStreamCreateWithFlags(&lane.stream, cudaStreamNonBlocking), err) &&
           succeeded(cudaEventCreateWithFlags(&lane.done, cudaEventDisableTiming), err) &&
           succeeded(cusolverDnCreate(&lane.solver), err) &&
           succeeded(cusolverDnSetStream(lane.solver, lane.stream), err);
}

static size_t element_count(const peer_context *peer_context) {
    return static_cast<size_t>(peer_context_dimension(peer_context, "batch") *
                               peer_context_dimension(peer_context, "n") * peer_context_dimension(peer_context, "n"));
}

static Room room_of(const peer_context *peer_context, const Solvers &solvers) {
    auto *work = static_cast<float *>(peer_context->scratch);
    float *by_columns = work + static_cast<size_t>(STREAMS) * solvers.work_floats;
    return {work, by_columns, reinterpret_cast<int *>(by_columns + element_count(peer_context))};
}

static bool reserve_scratch(peer_context *peer_context, Solvers &solvers, error *err) {
    const int n = static_cast<int>(peer_context_dimension(peer_context, "n"));
    auto *h = static_cast<float *>(peer_context_buffer(peer_context, "h"));
    if (!succeeded(cusolverDnSgeqrf_bufferSize(solvers.lanes[0].solver, n, n, h, n, &solvers.work_floats), err))
        return false;
    solvers.work_floats = (solvers.work_floats + 63) / 64 * 64;

    const size_t all_work = static_cast<size_t>(STREAMS) * solvers.work_floats;
    return peer_context_reserve(peer_context,
                                (all_work + element_count(peer_context)) * sizeof(float) + STREAMS * sizeof(int), err);
}

static bool enqueue_transpose(const peer_context *peer_context, const void *source, void *target, error *err) {
    const int n = static_cast<int>(peer_context_dimension(peer_context, "n"));
    const unsigned tiles = (n + TILE - 1) / TILE;
    const dim3 grid(static_cast<unsigned>(peer_context_dimension(peer_context, "batch")), tiles, tiles);
    transpose<<<grid, dim3(TILE, 8), 0, peer_context->stream>>>(static_cast<const float *>(source),
                                                                static_cast<float *>(target), n);
    return succeeded(cudaGetLastError(), err);
}

/* Every STREAMS-th matrix, between a fork from the peer's context's stream and a join. */
static bool enqueue_lane(const peer_context *peer_context, const Solvers &solvers, int index, error *err) {
    const Lane &lane = solvers.lanes[index];
    const int n = static_cast<int>(peer_context_dimension(peer_context, "n"));
    auto *tau = static_cast<float *>(peer_context_buffer(peer_context, "tau"));
    const Room room = room_of(peer_context, solvers);
    float *work = room.work + static_cast<size_t>(index) * solvers.work_floats;

    bool ok = succeeded(cudaStreamWaitEvent(lane.stream, solvers.start), err);
    for (int64_t matrix = index; ok && matrix < peer_context_dimension(peer_context, "batch"); matrix += STREAMS) {
        ok = succeeded(cusolverDnSgeqrf(lane.solver, n, n, room.by_columns + matrix * n * n, n, tau + matrix * n, work,
                                        solvers.work_floats, room.status + index),
                       err);
    }
    return ok && succeeded(cudaEventRecord(lane.done, lane.stream), err) &&
           succeeded(cudaStreamWaitEvent(peer_context->stream, lane.done), err);
}

static bool enqueue_solvers(const peer_context *peer_context, error *err) {
    const auto &solvers = *static_cast<const Solvers *>(peer_context->state);
    float *by_columns = room_of(peer_context, solvers).by_columns;
    bool ok = enqueue_transpose(peer_context, peer_context_buffer(peer_context, "a"), by_columns, err) &&
              succeeded(cudaEventRecord(solvers.start, peer_context->stream), err);
    for (int index = 0; ok && index < STREAMS; index++)
        ok = enqueue_lane(peer_context, solvers, index, err);
    return ok && enqueue_transpose(peer_context, by_columns, peer_context_buffer(peer_context, "h"), err);
}

/* It ends with a run, because what the library allocates on first use cannot be captured. */
static bool set_up_solvers(peer_context *peer_context, error *err) {
    auto *solvers = new (std::nothrow) Solvers{};
    peer_context->state = solvers;
    if (!solvers)
        return error_out_of_memory(err);

    bool ok = succeeded(cudaEventCreateWithFlags(&solvers->start, cudaEventDisableTiming), err);
    for (Lane &lane : solvers->lanes)
        ok = ok && open_lane(lane, err);
    return ok && reserve_scratch(peer_context, *solvers, err) && enqueue_solvers(peer_context, err) &&
           succeeded(cudaStreamSynchronize(peer_context->stream), err);
}

static void tear_down_solvers(peer_context *peer_context) {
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

/* GPU MODE's benchmark repeats two of its shapes with other inputs. */
static double weight_of_shape(const peer_context *peer_context) {
    const int64_t n = peer_context_dimension(peer_context, "n");
    return n == 512 ? 4 : n == 1024 ? 3 : 1;
}

const peer_group qr_peers = {
    .family = "qr",
    .peers = {{.name = "cuSOLVER",
               .answers = true,
               .set_up = set_up_solvers,
               .enqueue = enqueue_solvers,
               .tear_down = tear_down_solvers}},
    .weight = weight_of_shape,
};
