/* The child's side of measurer.h. */
#ifndef TUNER_WORKERS_MEASURE_WORKER_H
#define TUNER_WORKERS_MEASURE_WORKER_H

#include "tuner/workers/measurer.h"

enum {
    SETTING_UP = -1,
    EXCUSED = -2 /* Within a check, while a failure would prove nothing against the variant. */
};

/* In memory that both processes share, so that it outlives a crash. */
typedef struct {
    _Atomic unsigned progress; /* Counts what the GPU has finished. */
    _Atomic int current;       /* The request's configuration that is running, or one of the above. */
    profile profile;           /* Too large for a message. */
} measure_status;

typedef struct {
    placement placement;
    int rank;
    const family *family;
    const compiler *compiler;
    measure_status *status;
    rank_exchange *exchange;
} measure_setup;

typedef struct {
    error failure;         /* ERROR_NONE when there is a result. */
    measure_result result; /* It costs the worker if the context is lost, or cannot be trusted. */
    environment environment;
    error no_trace;
} measure_reply;

/* For worker_start, with a measure_setup as its context. */
void measure_worker_serve(int channel, void *context);

#endif
