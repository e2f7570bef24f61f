/* A process that tunes whatever it is sent, on one card or from it on. Being a process, it can be ended on time. */
#ifndef TUNER_NIGHTLY_SCHEDULE_GPU_WORKER_H
#define TUNER_NIGHTLY_SCHEDULE_GPU_WORKER_H

#include "tuner/nightly/nightly_plan.h"
#include "tuner/nightly/schedule/work_item.h"
#include "tuner/tuning/tuning.h"
#include "tuner/workers/worker.h"

/* Set the first four, and zero the rest. */
typedef struct {
    const nightly_plan *plan;
    const environment *card;
    tuning_options options; /* Its `stop` must lie in shared memory. */
    int64_t run_began_at;

    worker process;
    work_item *item; /* NULL while it is idle. */
    int held_cards;  /* It keeps the locks of its last item's cards, until it is stopped or sent another. */
    bool dropped_out;
} gpu_worker;

/*
 * Starts an attempt, which searches for `search_s` but not past the moment `until_s` of clock_now_s. The caller must
 * have no database open: SQLite's connections do not survive a fork.
 */
bool gpu_worker_send(gpu_worker *worker, work_item *item, double search_s, double until_s, error *err);

/* Call once `process.channel` is ready. False means that the card is of no use, and says nothing about the item. */
bool gpu_worker_receive(gpu_worker *worker, attempt *result, error *err);

/* An attempt under way loses only its unfinished trial. */
void gpu_worker_stop(gpu_worker *worker);

#endif
