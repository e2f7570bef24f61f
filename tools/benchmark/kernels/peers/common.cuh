/* What the peers share: error checks, and the ceilings that memory sets. */
#pragma once

#include <climits>

#include "tools/benchmark/kernels/peer.h"

inline bool succeeded(cudaError_t status, error *err) {
    return status == cudaSuccess || error_set(err, ERROR_DEVICE, "%s", cudaGetErrorString(status));
}

/* A library is given 32-bit sizes, with which it is at its fastest. */
inline bool fits_int(int64_t count, error *err) {
    return count <= INT_MAX || error_set(err, ERROR_LIMIT, "it takes at most %d elements", INT_MAX);
}

/* Both move the whole 16-byte vectors of `bytes`. */
bool enqueue_copy(const peer_context *peer_context, const void *source, void *target, size_t bytes, error *err);
bool enqueue_read(const peer_context *peer_context, const void *source, size_t bytes, error *err);
