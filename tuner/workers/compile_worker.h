/* The two ends of a compile worker's channel. */
#ifndef TUNER_WORKERS_COMPILE_WORKER_H
#define TUNER_WORKERS_COMPILE_WORKER_H

#include "kernels/compile/compiler.h"

/* Appends the message that asks for a kernel to be put in the cache. The reply is an `error`, ERROR_NONE if it is
 * there. */
bool compile_request_pack(const plan_kernel *kernel, int compute_capability, text *message, error *err);

typedef struct {
    const compiler *compiler;
    char scratch_folder[256]; /* For precompiled headers. Empty for none. */
} compile_setup;

/* For worker_start, with a compile_setup as its context. */
void compile_worker_serve(int channel, void *context);

#endif
