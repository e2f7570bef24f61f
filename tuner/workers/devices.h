/* This machine's GPUs, asked about in a child process, so that the caller never starts CUDA. */
#ifndef TUNER_WORKERS_DEVICES_H
#define TUNER_WORKERS_DEVICES_H

#include "kernels/model/trial.h"

enum {
    MAX_DEVICES = 32
};

typedef struct {
    environment cards[MAX_DEVICES]; /* In CUDA's order. NVRTC's version is not filled in. */
    size_t count;
    error no_trace; /* Why CUDA events would do the timing; ERROR_NONE when CUPTI works. */
} device_list;

/* With no GPU it fails with ERROR_UNAVAILABLE, and says why. */
bool devices_list(device_list *result, error *err);

#endif
