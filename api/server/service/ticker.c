#include "api/server/service/ticker.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

static bool sleep_unless_stopped(ticker *ticker) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + ticker->period_ms * 1000000L;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000L, nanoseconds % 1000000000L};
    return sem_clockwait(&ticker->stop, CLOCK_MONOTONIC, &until) != 0;
}

static void *tick(void *context) {
    ticker *ticker = context;
    while (sleep_unless_stopped(ticker)) {
        error err;
        bool failed = !ticker->task(ticker->context, &err);
        if (!atomic_exchange(&ticker->failing, failed) && failed) {
            fprintf(stderr, "warning: cannot %s: %s\n", ticker->purpose, err.message);
        }
    }
    return NULL;
}

bool ticker_start(ticker *ticker, error *err) {
    sem_init(&ticker->stop, false, 0);
    errno = pthread_create(&ticker->thread, NULL, tick, ticker);
    ticker->running = errno == 0;
    return ticker->running || error_set_errno(err, "cannot start a thread");
}

void ticker_stop(ticker *ticker) {
    if (ticker->running) {
        sem_post(&ticker->stop);
        pthread_join(ticker->thread, NULL);
        sem_destroy(&ticker->stop);
        ticker->running = false;
    }
}
