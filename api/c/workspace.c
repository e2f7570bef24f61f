#include "api/c/workspace.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Whose workspace it is. Ids, unlike handles, are never used again, and tell threads' default streams apart. */
typedef struct {
    unsigned long long id; /* Of the stream, or of its capture. */
    CUgraph graph;         /* The one being captured, or NULL. */
    CUstream branch;       /* Within that capture. */
} owner;

/* A graph may outlive the library's handle, so whichever lets go last frees the seat. */
typedef struct {
    workspace workspace;
    pthread_mutex_t lock;
    atomic_int holders; /* The list, a graph, and the calls under way. */
    owner owner;
    uint64_t last_turn;
    CUevent last_run; /* Only if another stream may take the seat over. */
} seat;

struct workspaces {
    const device *device;
    const executable *original;
    pthread_mutex_t lock;
    ARRAY(seat *) seats;
    uint64_t turns;
};

/* The driver calls this from a thread of its own, where CUDA must not be used. */
static void let_go(void *held) {
    if (atomic_fetch_sub(&((seat *)held)->holders, 1) == 1) {
        free(held);
    }
}

workspaces *workspaces_create(const device *device, const executable *original, error *err) {
    workspaces *result = malloc(sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    *result = (workspaces){.device = device, .original = original, .lock = PTHREAD_MUTEX_INITIALIZER};
    return result;
}

void workspaces_free(workspaces *workspaces) {
    if (!workspaces) {
        return;
    }
    for (size_t i = 0; i < workspaces->seats.count; i++) {
        workspace *workspace = &workspaces->seats.items[i]->workspace;
        graph_free(workspace->graph);
        executable_free(workspace->executable);
        plan_free(workspace->plan);
        device_free(workspaces->device, workspace->scratch);
        if (workspaces->seats.items[i]->last_run) {
            workspaces->device->cuda.cuEventDestroy(workspaces->seats.items[i]->last_run);
        }
        let_go(workspaces->seats.items[i]);
    }
    free(workspaces->seats.items);
    free(workspaces);
}

static bool identify_owner(const cuda_driver *cuda, CUstream stream, owner *result, error *err) {
    *result = (owner){0};
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t capture = 0;
    CUgraph graph = NULL;
    if (!cuda_capture_info(cuda, stream, &status, &capture, &graph, err)) {
        return false;
    }
    if (status == CU_STREAM_CAPTURE_STATUS_NONE) {
        return CUDA(cuda, err, cuStreamGetId, stream, &result->id);
    }

    *result = (owner){capture, graph, stream};
    return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ||
           error_set(err, ERROR_INVALID, "the stream's capture has already failed");
}

static seat *find_seat(const workspaces *workspaces, owner wanted) {
    for (size_t i = 0; i < workspaces->seats.count; i++) {
        const owner *known = &workspaces->seats.items[i]->owner;
        if (known->id == wanted.id && known->graph == wanted.graph && known->branch == wanted.branch) {
            return workspaces->seats.items[i];
        }
    }
    return NULL;
}

static seat *add_seat(workspaces *workspaces, error *err) {
    seat *added = malloc(sizeof *added);
    if (!added) {
        error_out_of_memory(err);
        return NULL;
    }
    *added = (seat){.lock = PTHREAD_MUTEX_INITIALIZER, .holders = 1, .owner.id = ULLONG_MAX};

    if (!(added->workspace.executable = executable_branch(workspaces->original, err)) ||
        !array_push(&workspaces->seats, added, err)) {
        executable_free(added->workspace.executable);
        free(added);
        return NULL;
    }
    return added;
}

static size_t count_streams(const workspaces *workspaces) {
    size_t count = 0;
    for (size_t i = 0; i < workspaces->seats.count; i++) {
        count += !workspaces->seats.items[i]->owner.graph;
    }
    return count;
}

/* One that a graph has left; else, when a stream is one too many, the least recent; else a new one. */
static seat *vacate_seat(workspaces *workspaces, bool for_graph, error *err) {
    seat *oldest = NULL;
    for (size_t i = 0; i < workspaces->seats.count; i++) {
        seat *candidate = workspaces->seats.items[i];
        bool idle = atomic_load(&candidate->holders) == 1;
        if (idle && candidate->owner.graph) {
            return candidate;
        }
        oldest =
            idle && candidate->last_run && (!oldest || candidate->last_turn < oldest->last_turn) ? candidate : oldest;
    }
    return for_graph || count_streams(workspaces) < WORKSPACE_MAX_STREAMS || !oldest ? add_seat(workspaces, err)
                                                                                     : oldest;
}

/* Waiting for the whole context instead would break any capture that another thread has under way. */
static bool lend_to_stream(const workspaces *workspaces, seat *seat, CUstream stream, error *err) {
    const cuda_driver *cuda = &workspaces->device->cuda;
    if (seat->last_run) {
        return CUDA(cuda, err, cuStreamWaitEvent, stream, seat->last_run, 0);
    }
    return count_streams(workspaces) <= WORKSPACE_LASTING_STREAMS ||
           CUDA(cuda, err, cuEventCreate, &seat->last_run, CU_EVENT_DISABLE_TIMING);
}

static bool lend_to_graph(const cuda_driver *cuda, seat *seat, CUgraph graph, error *err) {
    CUuserObject token = NULL;
    if (!CUDA(cuda, err, cuUserObjectCreate, &token, seat, let_go, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)) {
        return false;
    }
    atomic_fetch_add(&seat->holders, 1);
    bool ok = CUDA(cuda, err, cuGraphRetainUserObject, graph, token, 1, 0);
    cuda->cuUserObjectRelease(token, 1);
    return ok;
}

static seat *assign_seat(workspaces *workspaces, owner owner, CUstream stream, visit *visit, error *err) {
    seat *seat = visit_relax(visit, err) ? vacate_seat(workspaces, owner.graph != NULL, err) : NULL;
    if (!seat || !(owner.graph ? lend_to_graph(&workspaces->device->cuda, seat, owner.graph, err)
                               : lend_to_stream(workspaces, seat, stream, err))) {
        return NULL;
    }
    seat->owner = owner;
    seat->workspace.is_captured = owner.graph != NULL;
    return seat;
}

workspace *workspaces_take(workspaces *workspaces, CUstream stream, visit *visit, error *err) {
    owner owner;
    if (!identify_owner(&workspaces->device->cuda, stream, &owner, err)) {
        return NULL;
    }

    pthread_mutex_lock(&workspaces->lock);
    seat *seat = find_seat(workspaces, owner);
    seat = seat ? seat : assign_seat(workspaces, owner, stream, visit, err);
    if (seat) {
        seat->last_turn = ++workspaces->turns;
        atomic_fetch_add(&seat->holders, 1);
    }
    pthread_mutex_unlock(&workspaces->lock);

    if (!seat) {
        return NULL;
    }
    pthread_mutex_lock(&seat->lock);
    return &seat->workspace;
}

bool workspace_give_back(const workspaces *workspaces, workspace *workspace, CUstream stream, error *err) {
    seat *taken = (seat *)workspace;
    bool ok = !taken->last_run || CUDA(&workspaces->device->cuda, err, cuEventRecord, taken->last_run, stream);
    pthread_mutex_unlock(&taken->lock);
    let_go(taken);
    return ok;
}
