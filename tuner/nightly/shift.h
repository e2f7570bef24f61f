/* A night from end to end: where it starts from, and where its results and its report go. */
#ifndef TUNER_NIGHTLY_SHIFT_H
#define TUNER_NIGHTLY_SHIFT_H

#include "api/client.h"
#include "tuner/nightly/agenda.h"
#include "tuner/tuning/tuning.h"

typedef struct {
    const night_plan *plan;
    tuning_options tuning; /* See night.h. */
    const remote *server;  /* NULL to work on `tuning.database`. */
    double patience_s;     /* How long to wait at the end for a server that is down. */
    const char *state;     /* The folder of state.h. */

    /* For one of several tasks. It leaves its report in the state folder, for whoever started them. */
    const char *task_name;
    share share;
} shift;

/* Gives the report. It names as a trouble any results that the server has not taken. */
json_t *shift_run(const shift *shift, error *err);

/* Sends a report, and all that waits in the outbox, to the server. False only if the report is not safe on disk. */
bool shift_send_report(const shift *shift, json_t *report, error *err);

/* The server, for calls that work waits for: one that hangs must not use up the night. */
remote shift_server_at_start(const shift *shift);

void shift_notify(const shift *shift, const char *format, ...) PRINTF_LIKE(2);

#endif
