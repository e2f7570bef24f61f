/*
 * Runs the queued jobs, one at a time on each GPU; a job with several ranks takes neighbouring GPUs of one model. Of
 * several servers on one database, the one that holds the lock file beside it does this; another takes over when it
 * stops.
 */
#ifndef API_SERVER_SERVICE_RUNNER_H
#define API_SERVER_SERVICE_RUNNER_H

#include "db/lookup/gpus.h"

typedef struct runner runner;

/* The most ranks that a job can have on the model of this name, or with NULL on any. */
int runner_most_ranks(const gpu_list *devices, const char *gpu_name);

/* `devices` is by device number. It and the path must outlive the runner. */
runner *runner_start(const char *database_path, const gpu_list *devices, error *err);

/* Interrupts the jobs under way, and puts them back in the queue. */
void runner_stop(runner *runner);

#endif
