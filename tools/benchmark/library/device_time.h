/* A call's time on the GPU, measured as a trial's is: its span in CUPTI's records, from a cold L2. */
#ifndef TOOLS_BENCHMARK_LIBRARY_DEVICE_TIME_H
#define TOOLS_BENCHMARK_LIBRARY_DEVICE_TIME_H

#include "tools/benchmark/library/subject.h"
#include "tuner/measure/gpu_session.h"

typedef struct {
    double stream_us; /* Called again and again on a stream, with no waiting in between. */
    double moving_us; /* The same, with another address for its last buffer each time. */
    double graph_us;  /* Captured once, and replayed. */
} device_times;

bool device_time(subject *subject, const gpu_session *session, device_times *result, error *err);

#endif
