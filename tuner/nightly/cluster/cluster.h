/*
 * A night on a Slurm cluster: a job array per GPU type, whose tasks each take a share of the plan. All that is known
 * about it lies in Slurm's queue and the state folder, so the same command picks it up after a kill.
 */
#ifndef TUNER_NIGHTLY_CLUSTER_CLUSTER_H
#define TUNER_NIGHTLY_CLUSTER_CLUSTER_H

#include "tuner/nightly/nightly_run.h"

/*
 * Submits the tasks, submits again those that end without a report, and gives the reports as one, which it also sends
 * to the server. `task_words` is a task's command line, but for --task, and ends with NULL.
 */
json_t *cluster_run(const nightly_run *nightly, const char *const *task_words, error *err);

typedef struct {
    char text[64];
} task_name;

/* Reads the value of --task: TYPE:INDEX/COUNT. */
bool cluster_parse_task(const char *typed, task_name *name, share *share, error *err);

#endif
