/*
 * A plan as a CUDA graph whose arguments can change. Plans are timed as graphs, where lanes and early launches hand
 * over faster than streams and events do.
 *
 * It is built node by node: during a capture, any other thread that waited for the whole GPU would get an error.
 */
#ifndef KERNELS_RUNTIME_GRAPH_H
#define KERNELS_RUNTIME_GRAPH_H

#include "kernels/runtime/loaded_plan.h"

typedef struct graph graph;

/* Whether it is several launches and nothing else. */
bool graph_suits(const plan *plan);

/* The loaded plan must outlive it. `buffers` has the address of each of the plan's buffers. */
graph *graph_build(const loaded_plan *loaded, const CUdeviceptr *buffers, error *err);
void graph_free(graph *graph);

/* Tells it that the plan has been replaced. */
void graph_forget_arguments(graph *graph);

/* Launches that are already queued keep their arguments. */
bool graph_launch(graph *graph, const CUdeviceptr *buffers, CUstream stream, error *err);

#endif
