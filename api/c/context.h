/* A CUDA context that belongs to the caller, with what the library holds in it. */
#ifndef API_C_CONTEXT_H
#define API_C_CONTEXT_H

#include <pthread.h>
#include <stdatomic.h>

#include "kernels/compile/compiler.h"
#include "kernels/runtime/device.h"

typedef struct {
    device device;         /* Its stream is the library's own, and its SM count that of the context. */
    unsigned long long id; /* Unlike the handle, it is never used for another context. */
    bool retained;
    const compiler *compiler;

    pthread_mutex_t lock;           /* Of the next three. */
    ARRAY(struct variant *) loaded; /* See variant.h. */
    size_t module_count;
    CUmemoryPool pool; /* See scratch.h. */

    atomic_size_t kept_scratch_bytes;
    atomic_size_t load_count; /* The clock by which variants age. */
} context;

/* The thread's current context, or with an ordinal of 0 or more that GPU's primary one. Release it even on failure. */
bool context_identify(const cuda_driver *cuda, int ordinal, context *result, error *err);

/* Describes the GPU and creates the stream. */
bool context_complete(context *context, error *err);
void context_release(context *context);

/* What a call has changed of its thread's CUDA state, to be put back. */
typedef struct {
    const cuda_driver *cuda;
    bool pushed;
    bool relaxed;
    CUstreamCaptureMode mode;
} context_scope;

/* Makes the context current. Leave the scope even on failure. */
bool context_enter(const context *context, context_scope *result, error *err);

/* Lets the rest of the scope allocate and load, which would otherwise break any capture that is under way. */
bool context_allow_allocation(context_scope *scope, error *err);
void context_leave(context_scope *scope);

#endif
