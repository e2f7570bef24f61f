/* When each operation started and ended on the GPU, from CUPTI's activity records. A process has one trace at most. */
#ifndef TUNER_MEASURE_TRACE_H
#define TUNER_MEASURE_TRACE_H

#include <stdint.h>

#include "base/array.h"

typedef struct trace trace;

typedef struct {
    uint64_t start_ns;
    uint64_t end_ns;
    bool in_graph;
    bool is_prelude; /* See probe_prelude. */
} activity;

typedef ARRAY(activity) activity_list;

/* ERROR_UNAVAILABLE where CUPTI is missing or refused; the message says how to get it. */
trace *trace_start(error *err);
void trace_stop(trace *trace);

/* Gives the operations since the last call, by start. They must all have ended. Free the result's items. */
bool trace_collect(trace *trace, activity_list *result, error *err);

#endif
