/* What the peers of the QR families share. NVIDIA's libraries want their matrices by columns, so a peer transposes its
 * operands before a run and its result after it. Neither is timed. */
#pragma once

#include <cusolverDn.h>

#include "tools/benchmark/kernels/peers/common.cuh"

/* The dimensions that the three families have in common. */
struct Batch {
    int count;
    int m;
    int n;

    explicit Batch(const peer_context *peer_context);

    int reflectors() const {
        return m < n ? m : n;
    }

    /* In the first `matrices` matrices, if they have `columns` columns. */
    size_t floats(int matrices, int columns) const {
        return static_cast<size_t>(matrices) * m * columns;
    }
};

inline float *buffer_of(const peer_context *peer_context, const char *name) {
    return static_cast<float *>(peer_context_buffer(peer_context, name));
}

inline bool succeeded(cusolverStatus_t status, error *err) {
    return status == CUSOLVER_STATUS_SUCCESS || error_set(err, ERROR_DEVICE, "cuSOLVER's status is %d", int(status));
}

/* Of the whole batch, whose matrices are `rows` x `columns` in the source. */
bool enqueue_transpose(const peer_context *peer_context, const float *source, float *target, int rows, int columns,
                       error *err);

/* One call of a cuSOLVER routine, on one matrix of the batch. */
struct SolverCall {
    const peer_context *context;
    cusolverDnHandle_t solver;
    int matrix;
    float *work; /* NULL to ask how many floats it needs. */
    int *work_floats;
    int *status;
};

using Routine = cusolverStatus_t (*)(const SolverCall &call);

/* cuSOLVER has no batched QR, so the calls are dealt out over 16 streams. The scratch begins with `floats` floats for
 * the operands. */
bool set_up_solvers(peer_context *peer_context, Routine routine, size_t floats, error *err);
bool enqueue_solvers(const peer_context *peer_context, error *err);
void tear_down_solvers(peer_context *peer_context);
