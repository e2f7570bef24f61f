/* A nightly run on one host, from end to end: where it starts from, and where its results and its report go. */
#ifndef TUNER_NIGHTLY_HOST_NIGHTLY_RUN_H
#define TUNER_NIGHTLY_HOST_NIGHTLY_RUN_H

#include "api/client/client.h"
#include "tuner/nightly/schedule/scheduler.h"

typedef struct {
    const nightly_plan *plan;
    tuning_options tuning; /* See scheduler.h. */
    const remote *server;  /* NULL to work on `tuning.database`. */
    double patience_s;     /* How long to wait at the end for a server that is down. */
    const char *state;     /* The folder of state.h. */

    /* For one of several tasks. It leaves its report in the state folder, for whoever started them. */
    const char *task_name;
    shard shard;
} nightly_run;

/* Fills an empty report. Results that the server has not taken are among its troubles. */
bool nightly_run_execute(const nightly_run *nightly, nightly_report *report, error *err);

/* Sends a report, and all that waits in the outbox, to the server. False only if the report is not safe on disk. */
bool nightly_run_send_report(const nightly_run *nightly, nightly_report *report, error *err);

/* The server, with a short time-out: one that hangs must not use up the budget. */
remote nightly_run_server_at_start(const nightly_run *nightly);

void nightly_run_notify(const nightly_run *nightly, const char *format, ...) PRINTF_LIKE(2);

#endif
