/*
 * A nightly run on a Slurm cluster: a job array per GPU type, whose tasks each take a shard of the plan. All that is
 * known about it lies in Slurm's queue and the state folder, so the same command picks it up after a kill.
 */
#ifndef TUNER_NIGHTLY_CLUSTER_CLUSTER_H
#define TUNER_NIGHTLY_CLUSTER_CLUSTER_H

#include "tuner/nightly/host/nightly_run.h"

/*
 * Submits the tasks, submits again those that end without a report, and gives the reports as one, which it also sends
 * to the server. `task_words` is a task's command line, but for --task, and ends with NULL.
 */
bool cluster_run(const nightly_run *nightly, const char *const *task_words, nightly_report *report, error *err);

typedef struct {
    char text[64];
} task_name;

/* Reads the value of --task: TYPE:INDEX/COUNT. */
bool cluster_parse_task(const char *typed, task_name *name, shard *shard, error *err);

#endif
