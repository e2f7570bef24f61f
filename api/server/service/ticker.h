/* A thread that does one task again and again. */
#ifndef API_SERVER_SERVICE_TICKER_H
#define API_SERVER_SERVICE_TICKER_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/error.h"

/* Set the first four members. It must not move while it runs. */
typedef struct {
    const char *purpose; /* "cannot PURPOSE: ...", which goes to standard error when the task starts to fail. */
    int period_ms;
    bool (*task)(void *context, error *err);
    void *context;

    atomic_bool failing;
    bool running;
    sem_t stop;
    pthread_t thread;
} ticker;

bool ticker_start(ticker *ticker, error *err);

/* Waits for the task under way. Does nothing if the ticker never started. */
void ticker_stop(ticker *ticker);

#endif
