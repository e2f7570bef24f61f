/*
 * The queue of tuning jobs.
 *
 *     queued -> running -> done | failed
 *        |         `-> cancelling -> cancelled
 *        `-> cancelled
 *
 * A running job goes back to `queued` when its server stops.
 */
#ifndef DB_STORE_JOBS_H
#define DB_STORE_JOBS_H

#include <jansson.h>

#include "db/store/store.h"

enum {
    JOBS_MAX_QUEUED = 100,
    JOBS_MAX_ATTEMPTS = 3
};

/* `request` is an object; its "gpu", if it has one, is the whole name of the model to run on, and its
 * "ranks" is how many GPUs it takes. */
bool jobs_add(store *store, const json_t *request, int64_t *id, error *err);

/* As docs/rest.md shows them. The list has no logs and no results, and the newest first. */
json_t *jobs_get(store *store, int64_t id, error *err);
json_t *jobs_list(store *store, int64_t after, int64_t limit, error *err);
bool jobs_count(store *store, const char *state, int64_t *count, error *err);

/* Leaves a job that has ended as it is. */
bool jobs_cancel(store *store, int64_t id, error *err);

/* The rest is for the one process that runs a database's jobs. */

/* Takes back what is marked as running while nothing is. A job that this has happened to JOBS_MAX_ATTEMPTS times fails.
 */
bool jobs_recover(store *store, error *err);

/* Neighbouring devices of one model, from `device` on. */
typedef struct {
    int device;
    const char *gpu_name;
    int free_count;
    int most_count; /* The longest such row that the host has, free or not. */
} job_devices;

/*
 * Starts the oldest job that the host could run on this model, if enough devices are free. Later jobs do not overtake
 * it, or one that needs all GPUs would wait for ever. *id is 0 when none was started.
 */
bool jobs_claim(store *store, job_devices devices, int64_t *id, error *err);

/* False for one that is being cancelled, or that this database knows nothing of. */
bool jobs_is_running(store *store, int64_t id, bool *running, error *err);

/* These two leave a job alone that is not under way. */
bool jobs_note(store *store, int64_t id, const char *progress, const char *log, error *err);

typedef enum {
    JOB_SUCCEEDED,
    JOB_FAILED,
    JOB_INTERRUPTED
} job_ending;

/* `result` may be NULL. */
bool jobs_end(store *store, int64_t id, job_ending ending, const json_t *result, error *err);

#endif
