/* A host function of the user's that queues kernels, as the runtime calls it. source/code/launcher.cuh makes one. */
#ifndef KERNELS_MODEL_LAUNCHER_H
#define KERNELS_MODEL_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>

enum {
    TUNER_LAUNCHER_PARAMETERS = 64,
    TUNER_LAUNCHER_HANDLES = 4
};

typedef struct {
    int tuner_status; /* A cudaError_t, or 0 when the fault is not CUDA's. */
    char tuner_message[256];
} tuner_launcher_failure;

/*
 * It queues on the calling thread's default stream. Its handles, such as cuBLAS's, start out NULL, and belong to one
 * thread at a time. The names have a prefix since they are compiled after the user's macros.
 */
typedef struct {
    size_t tuner_count; /* Of the parameters that a manifest gives: all but streams and handles. */
    size_t tuner_bytes[TUNER_LAUNCHER_PARAMETERS];
    bool (*tuner_open)(void **tuner_handles, tuner_launcher_failure *tuner_failure);
    bool (*tuner_call)(void **tuner_handles, void **tuner_arguments, tuner_launcher_failure *tuner_failure);
    void (*tuner_close)(void **tuner_handles);
} tuner_launcher;

/* What a shared object exports: a function that gives a `const tuner_launcher *`. */
#define TUNER_LAUNCHER_SYMBOL "tuner_get_launcher"

/* The macro that names a function to call once before the launcher, as a step's `setup` does. */
#define TUNER_LAUNCHER_SETUP "TUNER_SETUP"

#endif
