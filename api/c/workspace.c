#include "api/c/workspace.h"

#include <limits.h>
#include <stdlib.h>

#include "api/c/scratch.h"

struct workspaces {
    context *context;
    const cuda_driver *cuda;
    const executable *original;
    pthread_mutex_t lock;
    ARRAY(workspace *) all;
    uint64_t use_count;
};

/* The driver calls this from a thread of its own, where CUDA must not be used. */
static void drop_holder(void *held) {
    if (atomic_fetch_sub(&((workspace *)held)->holders, 1) == 1) {
        free(held);
    }
}

workspaces *workspaces_create(context *context, const executable *original, error *err) {
    workspaces *result = malloc(sizeof *result);
    TRY_OR(result || error_out_of_memory(err), return NULL);
    *result = (workspaces){context, &context->device.cuda, original, .lock = PTHREAD_MUTEX_INITIALIZER};
    return result;
}

void workspaces_free(workspaces *workspaces) {
    if (!workspaces) {
        return;
    }
    for (size_t i = 0; i < workspaces->all.count; i++) {
        workspace *workspace = workspaces->all.items[i];
        scratch_free(workspaces->context, executable_loaded(workspaces->original)->plan->scratch_bytes,
                     workspace->scratch);
        graph_free(workspace->graph);
        executable_free(workspace->executable);
        plan_free(workspace->plan);
        if (workspace->last_run) {
            workspaces->cuda->cuEventDestroy(workspace->last_run);
        }
        drop_holder(workspace);
    }
    free(workspaces->all.items);
    free(workspaces);
}

static bool is_idle(const workspace *workspace) {
    return workspace->holders == 1;
}

bool workspaces_are_idle(const workspaces *workspaces) {
    for (size_t i = 0; i < workspaces->all.count; i++) {
        if (!is_idle(workspaces->all.items[i])) {
            return false;
        }
    }
    return true;
}

bool workspace_find_owner(const cuda_driver *cuda, CUstream stream, workspace_owner *result, error *err) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t capture = 0;
    CUgraph graph = NULL;
    TRY(cuda_capture_info(cuda, stream, &status, &capture, &graph, err));

    *result =
        status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? (workspace_owner){capture, graph, stream} : (workspace_owner){0};
    return status != CU_STREAM_CAPTURE_STATUS_INVALIDATED ||
           error_set(err, ERROR_INVALID, "the stream's capture has already failed");
}

static workspace *find_owned(const workspaces *workspaces, workspace_owner wanted) {
    for (size_t i = 0; i < workspaces->all.count; i++) {
        const workspace_owner *known = &workspaces->all.items[i]->owner;
        if (known->id == wanted.id && known->graph == wanted.graph && known->branch == wanted.branch) {
            return workspaces->all.items[i];
        }
    }
    return NULL;
}

static workspace *add_workspace(workspaces *workspaces, error *err) {
    workspace *added = malloc(sizeof *added);
    TRY_OR(added || error_out_of_memory(err), return NULL);
    *added = (workspace){.lock = PTHREAD_MUTEX_INITIALIZER, .holders = 1, .owner.id = ULLONG_MAX};

    added->executable = executable_branch(workspaces->original, err);
    if (!added->executable || !array_push(&workspaces->all, added, err)) {
        executable_free(added->executable);
        free(added);
        return NULL;
    }
    return added;
}

static size_t count_streams(const workspaces *workspaces) {
    size_t count = 0;
    for (size_t i = 0; i < workspaces->all.count; i++) {
        count += !workspaces->all.items[i]->owner.graph;
    }
    return count;
}

/* One that a graph has left; else, when a stream is one too many, the least recent; else a new one. */
static workspace *find_free(workspaces *workspaces, bool for_graph, error *err) {
    workspace *oldest = NULL;
    for (size_t i = 0; i < workspaces->all.count; i++) {
        workspace *candidate = workspaces->all.items[i];
        if (is_idle(candidate) && candidate->owner.graph) {
            return candidate;
        }
        if (is_idle(candidate) && candidate->last_run && (!oldest || candidate->last_use < oldest->last_use)) {
            oldest = candidate;
        }
    }
    bool takes_over = oldest && !for_graph && count_streams(workspaces) >= WORKSPACE_MAX_STREAMS;
    return takes_over ? oldest : add_workspace(workspaces, err);
}

/* Waiting for the whole context instead would break any capture that another thread has under way. */
static bool give_to_stream(const workspaces *workspaces, workspace *workspace, CUstream stream, error *err) {
    if (workspace->last_run) {
        return CUDA(workspaces->cuda, err, cuStreamWaitEvent, stream, workspace->last_run, 0);
    }
    return count_streams(workspaces) <= WORKSPACE_LASTING_STREAMS ||
           CUDA(workspaces->cuda, err, cuEventCreate, &workspace->last_run, CU_EVENT_DISABLE_TIMING);
}

static bool give_to_graph(const cuda_driver *cuda, workspace *workspace, CUgraph graph, error *err) {
    CUuserObject token = NULL;
    TRY(CUDA(cuda, err, cuUserObjectCreate, &token, workspace, drop_holder, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    workspace->holders++;
    bool ok = CUDA(cuda, err, cuGraphRetainUserObject, graph, token, 1, 0);
    cuda->cuUserObjectRelease(token, 1);
    return ok;
}

static workspace *assign(workspaces *workspaces, workspace_owner owner, CUstream stream, context_scope *scope,
                         error *err) {
    TRY_OR(context_allow_allocation(scope, err), return NULL);
    workspace *found = find_free(workspaces, owner.graph != NULL, err);
    TRY_OR(found, return NULL);
    TRY_OR(owner.graph ? give_to_graph(workspaces->cuda, found, owner.graph, err)
                       : give_to_stream(workspaces, found, stream, err),
           return NULL);
    found->owner = owner;
    return found;
}

workspace *workspaces_take(workspaces *workspaces, workspace_owner owner, CUstream stream, context_scope *scope,
                           error *err) {
    TRY_OR(owner.graph || CUDA(workspaces->cuda, err, cuStreamGetId, stream, &owner.id), return NULL);

    pthread_mutex_lock(&workspaces->lock);
    workspace *taken = find_owned(workspaces, owner);
    taken = taken ? taken : assign(workspaces, owner, stream, scope, err);
    if (taken) {
        taken->last_use = ++workspaces->use_count;
        taken->holders++;
    }
    pthread_mutex_unlock(&workspaces->lock);

    if (taken) {
        pthread_mutex_lock(&taken->lock);
    }
    return taken;
}

bool workspace_give_back(const workspaces *workspaces, workspace *workspace, CUstream stream, error *err) {
    bool ok = !workspace->last_run || CUDA(workspaces->cuda, err, cuEventRecord, workspace->last_run, stream);
    pthread_mutex_unlock(&workspace->lock);
    drop_holder(workspace);
    return ok;
}
