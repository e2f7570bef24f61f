/* One peer on a problem's buffers, captured in a graph: what a loaded variant is to a variant. */
#ifndef TOOLS_BENCHMARK_KERNELS_LOADED_PEER_H
#define TOOLS_BENCHMARK_KERNELS_LOADED_PEER_H

#include "tools/benchmark/kernels/peer.h"
#include "tuner/measure/problem_buffers.h"
#include "tuner/measure/timer.h"

typedef struct {
    peer_context peer_context; /* First, so that a peer's context leads to its loaded peer. */
    const peer *peer;
    device_array scratch;
    CUgraphExec graph;
} loaded_peer;

peer_context peer_context_of(const problem_buffers *buffers);

/* Fails, too, when a peer that answers gets the timed case wrong. Close the result even on failure. */
bool loaded_peer_open(const problem_buffers *buffers, const peer *peer, loaded_peer *result, error *err);
void loaded_peer_close(loaded_peer *loaded);

/* As loaded_variant_move. */
bool loaded_peer_move(loaded_peer *loaded, rng *places, error *err);

timed_work loaded_peer_work(loaded_peer *loaded);

#endif
