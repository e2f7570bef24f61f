/*
 * What runs of one plan cannot share unless they are in order: scratch, and the streams and events of its lanes.
 *
 * Each stream has a workspace. A graph may be launched on any stream, so a capture gets one for itself, which it
 * holds until the graph, and all that was instantiated from it, is gone.
 */
#ifndef API_C_WORKSPACE_H
#define API_C_WORKSPACE_H

#include <pthread.h>

#include "api/c/context.h"
#include "kernels/runtime/executable.h"
#include "kernels/runtime/graph.h"

enum {
    /* Nobody tells when a stream is destroyed. One more than these takes the least recent workspace, and waits for it.
     */
    WORKSPACE_MAX_STREAMS = 64,

    /* The first streams keep theirs, which spares their calls the event that it takes to wait. */
    WORKSPACE_LASTING_STREAMS = 16
};

typedef struct {
    executable *executable;
    graph *graph; /* Of the executable, once a call on a stream has wanted one. */
    bool is_captured;
    CUdeviceptr scratch; /* 0 until it is needed. */
    bool spoilt;         /* A run was cut short, and has not left the scratch fit for the next. */

    /* What the executable runs since a call gave other scalars than the manifest's; until then NULL. */
    plan *plan;
    value scalars[FAMILY_MAX_SCALARS];
} workspace;

typedef struct workspaces workspaces;

workspaces *workspaces_create(const device *device, const executable *original, error *err);
void workspaces_free(workspaces *workspaces);

/* Other threads that ask for the same one wait until it is given back. */
workspace *workspaces_take(workspaces *workspaces, CUstream stream, visit *visit, error *err);
bool workspace_give_back(const workspaces *workspaces, workspace *workspace, CUstream stream, error *err);

#endif
