/*
 * A child process that answers messages. It is forked, not executed, so it sees every family that was loaded before
 * it started, at the same address. That is safe because whoever starts workers has one thread and never starts CUDA.
 */
#ifndef TUNER_WORKERS_WORKER_H
#define TUNER_WORKERS_WORKER_H

#include <sys/types.h>

#include "base/error.h"

/* Start from {0}, which is a worker that is not running. */
typedef struct {
    pid_t pid;
    int channel;
    double silent_s; /* See worker_silence_s. */
    double looked_at_s;
} worker;

/* The child runs `serve` and ends. It leaves Ctrl-C and SIGTERM to its parent, and never outlives it. */
bool worker_start(worker *worker, void (*serve)(int channel, void *context), void *context, error *err);

typedef struct {
    char text[96];   /* "signal 11 (Segmentation fault)" */
    bool was_killed; /* From outside, as when memory runs short. That says nothing about its work. */
} worker_ending;

/* Kills it, and waits until it is gone. The result is for a worker that had already ended. */
worker_ending worker_stop(worker *worker);

/* The first half of that, which does not wait. */
void worker_kill(const worker *worker);

/* Whole messages. False, or 0 bytes, when the other side is gone. */
bool channel_send(int channel, const void *message, size_t size);
size_t channel_receive(int channel, void *message, size_t capacity);

/* Whether receiving would return within this time. */
bool channel_is_ready(int channel, int timeout_ms);

/* Seconds since worker_note_progress. Ask every WORKER_POLL_MS: longer gaps, as under Ctrl-Z, do not count in full. */
enum {
    WORKER_POLL_MS = 100
};
double worker_silence_s(worker *worker);
void worker_note_progress(worker *worker);

#endif
