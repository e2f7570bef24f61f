/* The two ends of a compile worker's channel. */
#ifndef TUNER_WORKERS_COMPILE_WORKER_H
#define TUNER_WORKERS_COMPILE_WORKER_H

#include "kernels/compile/compiler.h"
#include "kernels/model/trial.h"

/* Appends the message that asks for a kernel to be put in the cache. */
bool compile_request_pack(const plan_kernel *kernel, int compute_capability, text *message, error *err);

typedef struct {
    error failure; /* ERROR_NONE when there is a result. */
    bool compiled;
    bool lacked_memory;
    char log[TRIAL_DETAIL_SIZE];
} compile_reply;

/* What the workers of one pool share. */
typedef struct {
    const compiler *compiler;
    char scratch_folder[256]; /* For precompiled headers. Empty where the temporary folder is short of room. */
} compile_setup;

compile_setup compile_setup_create(const compiler *compiler, size_t workers);

/* Once its workers have ended. */
void compile_setup_remove(const compile_setup *setup);

/* For worker_start, with a compile_setup as its context. */
void compile_worker_serve(int channel, void *context);

#endif
