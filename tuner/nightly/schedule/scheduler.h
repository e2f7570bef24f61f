/* Works through a plan on all the cards of this host, until nothing is left to do or the budget is spent. */
#ifndef TUNER_NIGHTLY_SCHEDULE_SCHEDULER_H
#define TUNER_NIGHTLY_SCHEDULE_SCHEDULER_H

#include "tuner/nightly/schedule/work_queue.h"
#include "tuner/tuning/tuning.h"
#include "tuner/workers/devices.h"

typedef struct {
    const nightly_plan *plan;
    const device_list *devices;
    shard shard;
    const miss_list *misses;
    const char *checkpoint; /* The caller removes this file once the report is safe. */
    double started_s;       /* The budget counts from this moment of clock_now_s. */

    /* Its database, limits, stop and on_notice are used. The compile workers are divided among the cards. */
    tuning_options tuning;

    /* Called before the checkpoint is saved, so that results are never less safe than the claim to have them. */
    bool (*on_checkpoint)(void *context, error *err);
    void *context;
} scheduler_options;

/* Fills an empty report. A run that is stopped fails, and resumes later. The caller must have no database open. */
bool scheduler_run(const scheduler_options *options, nightly_report *report, error *err);

#endif
