/* A GPU, set up for measuring. Opening one creates a context, so only workers, tests and benchmarks do. */
#ifndef TUNER_MEASURE_GPU_SESSION_H
#define TUNER_MEASURE_GPU_SESSION_H

#include "tuner/measure/probes.h"
#include "tuner/measure/rank_group.h"
#include "tuner/measure/trace.h"

typedef struct {
    device device; /* Its environment is complete. */
    const compiler *compiler;
    probes *probes;
    monitor monitor;
    trace *trace;              /* NULL when CUDA events do the timing. */
    error no_trace;            /* Why. */
    size_t free_bytes;         /* Of the GPU's memory, when the session began. */
    rank_group *group;         /* NULL for one rank. */
    struct external *external; /* NULL unless the family's reference is. */

    /* Called, if set, whenever the GPU has finished something, so that a watchdog can tell slow from hung. */
    void (*on_progress)(void *context);
    void *progress_context;
} gpu_session;

/* The compiler must outlive it. */
gpu_session *gpu_session_open(int ordinal, const compiler *compiler, error *err);
void gpu_session_close(gpu_session *session);

bool gpu_session_wait(const gpu_session *session, error *err);

/* Whether the card is throttled, or works for another process too. One that only holds a context does not count. */
bool gpu_session_is_disturbed(const gpu_session *session);

/* Loads a plan, and gives it the rank group's communicator if it needs one. */
struct executable *gpu_session_load(const gpu_session *session, const plan *plan, error *err);

#endif
