/* cuSOLVER's orgqr, which turns a transposed copy of the reflectors into the reduced Q. */
#include "tools/benchmark/kernels/peers/lapack.cuh"

static float *copy_of(const peer_context *peer_context) {
    return static_cast<float *>(peer_context->scratch);
}

/* There Q has the shape of h. */
static bool is_reduced_and_not_wide(const peer_context *peer_context) {
    const Batch batch(peer_context);
    return peer_context_dimension(peer_context, "mode") == 0 && batch.m >= batch.n;
}

static cusolverStatus_t call_orgqr(const SolverCall &call) {
    const Batch batch(call.context);
    const auto [count, m, n] = batch;
    float *q = copy_of(call.context) + batch.floats(call.matrix, n);
    const float *tau = buffer_of(call.context, "tau") + call.matrix * n;
    if (!call.work)
        return cusolverDnSorgqr_bufferSize(call.solver, m, n, n, q, m, tau, call.work_floats);
    return cusolverDnSorgqr(call.solver, m, n, n, q, m, tau, call.work, *call.work_floats, call.status);
}

static bool set_up_orgqr(peer_context *peer_context, error *err) {
    const Batch batch(peer_context);
    return set_up_solvers(peer_context, call_orgqr, batch.floats(batch.count, batch.n), err);
}

static bool copy_in(const peer_context *peer_context, error *err) {
    const Batch batch(peer_context);
    return enqueue_transpose(peer_context, buffer_of(peer_context, "h"), copy_of(peer_context), batch.m, batch.n, err);
}

static bool copy_out(const peer_context *peer_context, error *err) {
    const Batch batch(peer_context);
    return enqueue_transpose(peer_context, copy_of(peer_context), buffer_of(peer_context, "q"), batch.n, batch.m, err);
}

const peer_group qr_form_q_peers = {
    .family = "qr_form_q",
    .peers = {{.name = "cuSOLVER",
               .answers = true,
               .suits = is_reduced_and_not_wide,
               .set_up = set_up_orgqr,
               .enqueue = enqueue_solvers,
               .prepare = copy_in,
               .deliver = copy_out,
               .tear_down = tear_down_solvers}},
};
