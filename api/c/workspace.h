/*
 * What runs of one variant cannot share unless they are in order: scratch, and the streams and events of its lanes.
 *
 * Each stream has a workspace. A graph may be launched on any stream, so a capture gets one for itself, which it
 * holds until the graph, and all that was instantiated from it, is gone.
 */
#ifndef API_C_WORKSPACE_H
#define API_C_WORKSPACE_H

#include "api/c/context.h"
#include "kernels/runtime/executable.h"
#include "kernels/runtime/graph.h"

enum {
    /* Nobody tells when a stream is destroyed. One more than these takes over the least recent workspace. */
    WORKSPACE_MAX_STREAMS = 64,

    /* The first streams keep theirs, which spares their calls the event that a takeover waits for. */
    WORKSPACE_LASTING_STREAMS = 16
};

/* Ids, unlike handles, are never used again, and tell threads' default streams apart. */
typedef struct {
    unsigned long long id; /* Of the stream, or of its capture. */
    CUgraph graph;         /* The one being captured, or NULL. */
    CUstream branch;       /* Within that capture. */
} workspace_owner;

typedef struct {
    executable *executable;
    graph *graph;        /* Of the executable, once a call on a stream has wanted one. */
    CUdeviceptr scratch; /* 0 unless it keeps a block. */
    bool needs_clearing; /* A run was cut short, and has not left the scratch fit for the next. */

    /* What the executable runs since a call gave other scalars than the manifest's; until then NULL. */
    plan *plan;
    value scalars[FAMILY_MAX_SCALARS];

    /* For workspace.c. A graph may outlive the library's handle, so whichever holder is last frees the struct. */
    pthread_mutex_t lock;
    atomic_int holders; /* The list, a graph, and the calls under way. */
    workspace_owner owner;
    uint64_t last_use;
    CUevent last_run; /* Only if another stream may take it over. */
} workspace;

typedef struct workspaces workspaces;

workspaces *workspaces_create(context *context, const executable *original, error *err);
void workspaces_free(workspaces *workspaces);

/* Whether no graph holds any. No call may be under way. */
bool workspaces_are_idle(const workspaces *workspaces);

/* Tells whether the stream is being captured. The id of one that is not is left to workspaces_take. */
bool workspace_find_owner(const cuda_driver *cuda, CUstream stream, workspace_owner *result, error *err);

/* Other threads that ask for the same one wait until it is given back. */
workspace *workspaces_take(workspaces *workspaces, workspace_owner owner, CUstream stream, context_scope *scope,
                           error *err);
bool workspace_give_back(const workspaces *workspaces, workspace *workspace, CUstream stream, error *err);

#endif
