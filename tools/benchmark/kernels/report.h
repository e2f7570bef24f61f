/* A family's cases as a table of times and ratios. docs/performance.md explains the columns. */
#ifndef TOOLS_BENCHMARK_KERNELS_REPORT_H
#define TOOLS_BENCHMARK_KERNELS_REPORT_H

#include "tools/benchmark/kernels/cases.h"

void report_append(const benchmark_cases *cases, const peer_group *peers, text *out);

#endif
