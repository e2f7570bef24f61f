/* Times CUDA graphs, whatever they hold: a variant's plan, or a peer in a benchmark. docs/measuring.md has the method.
 */
#ifndef TUNER_MEASURE_TIMER_H
#define TUNER_MEASURE_TIMER_H

#include "tuner/measure/gpu_session.h"

typedef struct {
    CUgraphExec graph;
    bool (*prepare)(void *context, error *err); /* Queues, before each sample, what is not to be timed. May be NULL. */
    void *context;
} timed_work;

/* Samples until the median is settled, or plainly above `best_us`, which may be INFINITY. */
bool timer_trial(const gpu_session *session, l2_state l2, const timed_work *work, double best_us, timing *result,
                 error *err);

/* Takes the works' buffers to other places, and gives the works their new graphs. */
typedef struct {
    bool (*move)(void *context, error *err);
    void *context;
} mover;

/*
 * Times all of them thoroughly, in rounds, so that a drift of the GPU's speed touches all alike. A time can depend by
 * several percent on where the buffers lie, so the mover, unless it is NULL, is called between the rounds.
 */
bool timer_compare(const gpu_session *session, l2_state l2, const timed_work *works, size_t count, const mover *mover,
                   timing *results, error *err);

#endif
