/* One peer on a workbench, captured in a graph: what a contender is to a variant. */
#ifndef TOOLS_BENCHMARK_SEATING_H
#define TOOLS_BENCHMARK_SEATING_H

#include "tools/benchmark/peer.h"
#include "tuner/measure/timer.h"
#include "tuner/measure/workbench.h"

typedef struct {
    seat seat; /* First, so that a seat leads to its seating. */
    const peer *peer;
    device_array scratch;
    CUgraphExec graph;
} seating;

seat seat_at(const workbench *bench);

/* Fails, too, when a peer that answers gets the timed case wrong. Close the result even on failure. */
bool seating_open(const workbench *bench, const peer *peer, seating *result, error *err);
void seating_close(seating *seating);

/* As contender_move. */
bool seating_move(seating *seating, rng *places, error *err);

timed_work seating_work(seating *seating);

#endif
