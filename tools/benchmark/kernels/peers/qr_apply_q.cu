/* cuSOLVER's ormqr. Its scratch begins with transposed copies of c, which it overwrites, and of h. */
#include "tools/benchmark/kernels/peers/lapack.cuh"

struct Operands : Batch {
    int columns;
    float *c;
    float *h;

    explicit Operands(const peer_context *peer_context)
        : Batch(peer_context), columns(static_cast<int>(peer_context_dimension(peer_context, "columns"))),
          c(static_cast<float *>(peer_context->scratch)), h(c + floats(count, columns)) {
    }
};

static cusolverStatus_t call_ormqr(const SolverCall &call) {
    const Operands all(call.context);
    const cublasOperation_t operation = peer_context_dimension(call.context, "transpose") ? CUBLAS_OP_T : CUBLAS_OP_N;
    const float *h = all.h + all.floats(call.matrix, all.n);
    const float *tau = buffer_of(call.context, "tau") + call.matrix * all.reflectors();
    float *c = all.c + all.floats(call.matrix, all.columns);
    if (!call.work)
        return cusolverDnSormqr_bufferSize(call.solver, CUBLAS_SIDE_LEFT, operation, all.m, all.columns,
                                           all.reflectors(), h, all.m, tau, c, all.m, call.work_floats);
    return cusolverDnSormqr(call.solver, CUBLAS_SIDE_LEFT, operation, all.m, all.columns, all.reflectors(), h, all.m,
                            tau, c, all.m, call.work, *call.work_floats, call.status);
}

static bool set_up_ormqr(peer_context *peer_context, error *err) {
    const Operands all(peer_context);
    return set_up_solvers(peer_context, call_ormqr, all.floats(all.count, all.columns + all.n), err);
}

static bool copy_in(const peer_context *peer_context, error *err) {
    const Operands all(peer_context);
    return enqueue_transpose(peer_context, buffer_of(peer_context, "h"), all.h, all.m, all.n, err) &&
           enqueue_transpose(peer_context, buffer_of(peer_context, "c"), all.c, all.m, all.columns, err);
}

static bool copy_out(const peer_context *peer_context, error *err) {
    const Operands all(peer_context);
    return enqueue_transpose(peer_context, all.c, buffer_of(peer_context, "product"), all.columns, all.m, err);
}

const peer_group qr_apply_q_peers = {
    .family = "qr_apply_q",
    .peers = {{.name = "cuSOLVER",
               .answers = true,
               .set_up = set_up_ormqr,
               .enqueue = enqueue_solvers,
               .prepare = copy_in,
               .deliver = copy_out,
               .tear_down = tear_down_solvers}},
};
