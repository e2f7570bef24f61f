/* Hardware counters for ranges of work, from CUPTI's range profiler. It cannot run while a trace does. */
#ifndef TUNER_MEASURE_COUNTERS_H
#define TUNER_MEASURE_COUNTERS_H

#include "kernels/runtime/device.h"

typedef enum {
    COUNTER_DURATION_NS,
    COUNTER_DRAM_BYTES,
    COUNTER_OCCUPANCY_PERCENT,
    COUNTER_SM_PERCENT,
    COUNTER_TENSOR_PERCENT,
    COUNTER_L2_HITS,
    COUNTER_L2_MISSES,
    COUNTER_COUNT,
} counter;

typedef struct {
    double values[COUNTER_COUNT]; /* NaN for one that this GPU does not have. */
} counter_values;

typedef struct counters counters;

/* ERROR_UNAVAILABLE when the driver denies them; the message says how to get them. */
counters *counters_open(const device *device, error *err);
void counters_close(counters *counters);

/*
 * The GPU cannot count everything at once, so the work is done several times over, each time from the same start:
 * `prepare`, then `run` for each range in turn.
 */
typedef struct {
    bool (*prepare)(void *context, error *err);
    bool (*run)(void *context, size_t range, error *err);
    void *context;
    size_t range_count;
} counted_work;

bool counters_collect(counters *counters, const counted_work *work, counter_values *results, error *err);

#endif
