/* A GPU, set up for measuring. Opening one creates a context, so only workers, tests and benchmarks do. */
#ifndef TUNER_MEASURE_RIG_H
#define TUNER_MEASURE_RIG_H

#include "tuner/measure/monitor.h"
#include "tuner/measure/probes.h"
#include "tuner/measure/trace.h"

typedef struct {
    device device; /* Its environment is complete. */
    const compiler *compiler;
    probes *probes;
    monitor monitor;
    trace *trace;   /* NULL when CUDA events do the timing. */
    error no_trace; /* Why. */

    /* Called, if set, whenever the GPU has finished something, so that a watchdog can tell slow from hung. */
    void (*on_progress)(void *context);
    void *progress_context;
} rig;

/* The compiler must outlive it. */
rig *rig_open(int ordinal, const compiler *compiler, error *err);
void rig_close(rig *rig);

bool rig_wait(const rig *rig, error *err);

#endif
