/* A GPU, set up for measuring. Opening one creates a context, so only workers, tests and benchmarks do. */
#ifndef TUNER_MEASURE_RIG_H
#define TUNER_MEASURE_RIG_H

#include "tuner/measure/probes.h"
#include "tuner/measure/team.h"
#include "tuner/measure/trace.h"

typedef struct {
    device device; /* Its environment is complete. */
    const compiler *compiler;
    probes *probes;
    monitor monitor;
    trace *trace;   /* NULL when CUDA events do the timing. */
    error no_trace; /* Why. */
    team *team;     /* NULL for one rank. */

    /* Called, if set, whenever the GPU has finished something, so that a watchdog can tell slow from hung. */
    void (*on_progress)(void *context);
    void *progress_context;
} rig;

/* The compiler must outlive it. */
rig *rig_open(int ordinal, const compiler *compiler, error *err);
void rig_close(rig *rig);

bool rig_wait(const rig *rig, error *err);

/* Loads a plan, and gives it the team's communicator if it needs one. */
struct executable *rig_load(const rig *rig, const plan *plan, error *err);

#endif
