/* Carries the outbox to the server, with retries. It is a process of its own, so no server can hold up the GPUs. */
#ifndef TUNER_NIGHTLY_DELIVERY_COURIER_H
#define TUNER_NIGHTLY_DELIVERY_COURIER_H

#include <signal.h>

#include "api/client.h"
#include "tuner/workers/worker.h"

typedef struct {
    const remote *server;
    const char *state;
    void (*on_notice)(void *context, const char *notice); /* Called in the courier's process. */
    void *context;
    worker worker;
} courier;

bool courier_start(courier *courier, error *err);

/* Starts it if need be, waits until it has delivered all, and ends it. What it could not deliver stays in the outbox.
 */
bool courier_finish(courier *courier, double patience_s, const volatile sig_atomic_t *stop, error *err);

#endif
