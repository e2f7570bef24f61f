/* Working in a context that belongs to the caller, and leaving the thread as it was found. */
#ifndef API_C_CONTEXT_H
#define API_C_CONTEXT_H

#include "kernels/runtime/device.h"

typedef struct {
    device device;         /* Its stream is the library's own. */
    unsigned long long id; /* Unlike the handle, it is never used for another context. */
    bool retained;
} context;

/* The thread's current context, or with an ordinal of 0 or more that GPU's primary one. Release it even on failure. */
bool context_identify(const cuda_driver *cuda, int ordinal, context *result, error *err);

/* Describes the GPU and creates the stream. */
bool context_complete(context *context, error *err);
void context_release(context *context);

typedef struct {
    const cuda_driver *cuda;
    bool pushed;
    bool relaxed;
    CUstreamCaptureMode mode;
} visit;

/* Makes the context current. End the visit even on failure. */
bool visit_begin(const context *context, visit *result, error *err);

/* Lets the rest of the visit allocate and load, which would otherwise break any capture that is under way. */
bool visit_relax(visit *visit, error *err);
void visit_end(visit *visit);

#endif
