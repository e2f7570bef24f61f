/* A family's heats as a table of times and ratios. docs/performance.md explains the columns. */
#ifndef TOOLS_BENCHMARK_REPORT_H
#define TOOLS_BENCHMARK_REPORT_H

#include "tools/benchmark/lineup.h"

void report_append(const lineup *lineup, const peer_group *peers, text *out);

#endif
