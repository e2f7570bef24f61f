/* A night from end to end: where it starts from, and where its results and its report go. */
#ifndef TUNER_NIGHTLY_NIGHTLY_RUN_H
#define TUNER_NIGHTLY_NIGHTLY_RUN_H

#include "api/client/client.h"
#include "tuner/nightly/work_queue.h"
#include "tuner/tuning/tuning.h"

typedef struct {
    const nightly_plan *plan;
    tuning_options tuning; /* See night.h. */
    const remote *server;  /* NULL to work on `tuning.database`. */
    double patience_s;     /* How long to wait at the end for a server that is down. */
    const char *state;     /* The folder of state.h. */

    /* For one of several tasks. It leaves its report in the state folder, for whoever started them. */
    const char *task_name;
    share share;
} nightly_run;

/* Gives the report. It names as a trouble any results that the server has not taken. */
json_t *nightly_run_execute(const nightly_run *nightly, error *err);

/* Sends a report, and all that waits in the outbox, to the server. False only if the report is not safe on disk. */
bool nightly_run_send_report(const nightly_run *nightly, json_t *report, error *err);

/* The server, for calls that work waits for: one that hangs must not use up the night. */
remote nightly_run_server_at_start(const nightly_run *nightly);

void nightly_run_notify(const nightly_run *nightly, const char *format, ...) PRINTF_LIKE(2);

#endif
