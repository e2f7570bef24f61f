/* Sends the outbox to the server, with retries. It is a process of its own, so no server can hold up the GPUs. */
#ifndef TUNER_NIGHTLY_DELIVERY_UPLOADER_H
#define TUNER_NIGHTLY_DELIVERY_UPLOADER_H

#include <signal.h>

#include "api/client/client.h"
#include "tuner/workers/worker.h"

typedef struct {
    const remote *server;
    const char *state;
    void (*on_notice)(void *context, const char *notice); /* Called in the uploader's process. */
    void *context;
    worker worker;
} uploader;

/* One round, in this process, oldest first. A refused file does not hold up the others. Gives the last failure. */
error outbox_deliver(const remote *server, const char *state);

bool uploader_start(uploader *uploader, error *err);

/* Starts it if need be, waits until it has delivered all, and ends it. The rest stays in the outbox. */
bool uploader_finish(uploader *uploader, double patience_s, const volatile sig_atomic_t *stop, error *err);

#endif
