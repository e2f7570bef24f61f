/* cuSOLVER's geqrf, and for small matrices cuBLAS's geqrfBatched. Both work in place, on a transposed copy of the batch
 * at the start of their scratch. */
#include <cublas_v2.h>

#include "tools/benchmark/kernels/peers/lapack.cuh"

static float *copy_of(const peer_context *peer_context) {
    return static_cast<float *>(peer_context->scratch);
}

static bool copy_in(const peer_context *peer_context, error *err) {
    const Batch batch(peer_context);
    return enqueue_transpose(peer_context, buffer_of(peer_context, "a"), copy_of(peer_context), batch.m, batch.n, err);
}

static bool copy_out(const peer_context *peer_context, error *err) {
    const Batch batch(peer_context);
    return enqueue_transpose(peer_context, copy_of(peer_context), buffer_of(peer_context, "h"), batch.n, batch.m, err);
}

static cusolverStatus_t call_geqrf(const SolverCall &call) {
    const Batch batch(call.context);
    float *a = copy_of(call.context) + batch.floats(call.matrix, batch.n);
    float *tau = buffer_of(call.context, "tau") + call.matrix * batch.reflectors();
    if (!call.work)
        return cusolverDnSgeqrf_bufferSize(call.solver, batch.m, batch.n, a, batch.m, call.work_floats);
    return cusolverDnSgeqrf(call.solver, batch.m, batch.n, a, batch.m, tau, call.work, *call.work_floats, call.status);
}

/* Nobody makes thousands of calls where a batched routine exists. */
static bool suits_geqrf(const peer_context *peer_context) {
    return Batch(peer_context).count <= 1000;
}

static bool set_up_geqrf(peer_context *peer_context, error *err) {
    const Batch batch(peer_context);
    return set_up_solvers(peer_context, call_geqrf, batch.floats(batch.count, batch.n), err);
}

static bool succeeded(cublasStatus_t status, error *err) {
    return status == CUBLAS_STATUS_SUCCESS || error_set(err, ERROR_DEVICE, "%s", cublasGetStatusString(status));
}

static bool suits_batched(const peer_context *peer_context) {
    const Batch batch(peer_context);
    return batch.count > 1 && batch.n < 512;
}

/* The scratch ends with the address of each matrix, and then that of each one's tau. */
static float **addresses_of(const peer_context *peer_context) {
    char *end = static_cast<char *>(peer_context->scratch) + peer_context->scratch_bytes;
    return reinterpret_cast<float **>(end) - 2 * Batch(peer_context).count;
}

static __global__ void write_addresses(float **addresses, float *matrices, size_t floats, float *tau, int reflectors) {
    addresses[blockIdx.x] = matrices + blockIdx.x * floats;
    addresses[gridDim.x + blockIdx.x] = tau + blockIdx.x * reflectors;
}

static bool set_up_batched(peer_context *peer_context, error *err) {
    const Batch batch(peer_context);
    cublasHandle_t handle = nullptr;
    TRY(succeeded(cublasCreate(&handle), err));
    peer_context->state = handle;
    TRY(succeeded(cublasSetStream(handle, peer_context->stream), err));

    const size_t pairs = (batch.floats(batch.count, batch.n) + 1) / 2;
    return peer_context_reserve(peer_context, (pairs + 2 * batch.count) * sizeof(float *), err);
}

static bool prepare_batched(const peer_context *peer_context, error *err) {
    const Batch batch(peer_context);
    write_addresses<<<batch.count, 1, 0, peer_context->stream>>>(addresses_of(peer_context), copy_of(peer_context),
                                                                 batch.floats(1, batch.n),
                                                                 buffer_of(peer_context, "tau"), batch.reflectors());
    return copy_in(peer_context, err);
}

static bool enqueue_batched(const peer_context *peer_context, error *err) {
    const Batch batch(peer_context);
    float **addresses = addresses_of(peer_context);
    int bad_argument = 0;
    return succeeded(cublasSgeqrfBatched(static_cast<cublasHandle_t>(peer_context->state), batch.m, batch.n, addresses,
                                         batch.m, addresses + batch.count, &bad_argument, batch.count),
                     err);
}

static void tear_down_batched(peer_context *peer_context) {
    if (peer_context->state)
        cublasDestroy(static_cast<cublasHandle_t>(peer_context->state));
}

/* The mean is that of GPU MODE's benchmark, which has seven of the shapes, and repeats two with other inputs. */
static double weight_of_shape(const peer_context *peer_context) {
    const Batch batch(peer_context);
    if (batch.m != batch.n || batch.count > 640)
        return 0;
    return batch.n == 512 ? 4 : batch.n == 1024 ? 3 : 1;
}

const peer_group qr_peers = {
    .family = "qr",
    .peers = {{.name = "cuSOLVER",
               .answers = true,
               .suits = suits_geqrf,
               .set_up = set_up_geqrf,
               .enqueue = enqueue_solvers,
               .prepare = copy_in,
               .deliver = copy_out,
               .tear_down = tear_down_solvers},
              {.name = "geqrfBatched",
               .answers = true,
               .suits = suits_batched,
               .set_up = set_up_batched,
               .enqueue = enqueue_batched,
               .prepare = prepare_batched,
               .deliver = copy_out,
               .tear_down = tear_down_batched}},
    .weight = weight_of_shape,
};
