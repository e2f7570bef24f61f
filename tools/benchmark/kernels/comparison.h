/* Runs one case: every configuration and every peer on the same buffers, verified first, then timed in turns. */
#ifndef TOOLS_BENCHMARK_KERNELS_COMPARISON_H
#define TOOLS_BENCHMARK_KERNELS_COMPARISON_H

#include "tools/benchmark/kernels/cases.h"
#include "tuner/measure/gpu_session.h"

/* Times the winner by itself, and weighs the case. */
bool comparison_time_winner(const gpu_session *session, const benchmark_cases *cases, const peer_group *peers,
                            benchmark_case *item, error *err);

/* Another shape's winner that is illegal or wrong here is left out. For the case's own, that is an error. */
bool comparison_run(const gpu_session *session, const benchmark_cases *cases, const peer_group *peers,
                    benchmark_case *item, error *err);

#endif
