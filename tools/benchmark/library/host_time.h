/* What a warm call costs the host, beside cuLaunchKernelEx of the same kernel with its arguments at hand. */
#ifndef TOOLS_BENCHMARK_LIBRARY_HOST_TIME_H
#define TOOLS_BENCHMARK_LIBRARY_HOST_TIME_H

#include "kernels/compile/compiler.h"
#include "tools/benchmark/library/subject.h"

typedef struct {
    double bare_us;
    double library_us;
} host_times;

/* For a plan of one launch. CUPTI must not be tracing, since that slows every launch. */
bool host_time(subject *subject, const compiler *compiler, host_times *result, error *err);

#endif
