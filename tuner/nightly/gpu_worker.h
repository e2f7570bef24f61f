/* A process that tunes on one card whatever it is sent. It has a process of its own so that it can be ended on time. */
#ifndef TUNER_NIGHTLY_GPU_WORKER_H
#define TUNER_NIGHTLY_GPU_WORKER_H

#include "tuner/nightly/nightly_plan.h"
#include "tuner/nightly/work_item.h"
#include "tuner/tuning/tuning.h"
#include "tuner/workers/worker.h"

/* Set the first four, and zero the rest. */
typedef struct {
    const nightly_plan *plan;
    const environment *environment;
    tuning_options options; /* Its `stop` must lie in shared memory. */
    int64_t night_began_at;

    worker worker;
    work_item *visiting;
} card;

/*
 * Starts a visit, which searches for `search_s` but not past the moment `until_s` of clock_now_s. The caller must have
 * no database open: SQLite's connections do not survive a fork.
 */
bool gpu_worker_send(card *card, work_item *item, double search_s, double until_s, error *err);

/*
 * Ends the visit once `worker.channel` is ready. False means that the card itself is of no use, and says nothing about
 * the entry.
 */
bool gpu_worker_receive(card *card, finding *result, error *err);

/* A visit is cut off, and loses only its unfinished trial. */
void gpu_worker_stop(card *card);

#endif
