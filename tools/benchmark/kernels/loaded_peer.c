#include "tools/benchmark/kernels/loaded_peer.h"

#include <assert.h>

#include "tuner/measure/guarded.h"

static const problem_buffers *buffers_of(const peer_context *peer_context) {
    return peer_context->buffers;
}

peer_context peer_context_of(const problem_buffers *buffers) {
    return (peer_context){.buffers = buffers, .stream = buffers->session->device.stream};
}

int64_t peer_context_dimension(const peer_context *peer_context, const char *name) {
    const problem *problem = &buffers_of(peer_context)->problem;
    int index = family_find_dimension(problem->family, name);
    assert(index >= 0);
    return problem->shape.values[index];
}

void *peer_context_buffer(const peer_context *peer_context, const char *name) {
    int index = family_find_buffer(buffers_of(peer_context)->problem.family, name);
    assert(index >= 0);
    return (void *)buffers_of(peer_context)->arrays[index].address;
}

size_t peer_context_bytes_moved(const peer_context *peer_context) {
    return (size_t)problem_work(&buffers_of(peer_context)->problem).bytes;
}

bool peer_context_reserve(peer_context *peer_context, size_t bytes, error *err) {
    device_array *scratch = &((loaded_peer *)peer_context)->scratch;
    plan_buffer sized = {.type = ELEMENT_U8, .count = bytes, .bytes = bytes};
    bool ok = guarded_allocate(buffers_of(peer_context)->session, &sized, scratch, err);
    peer_context->scratch = (void *)scratch->address;
    peer_context->scratch_bytes = bytes;
    return ok;
}

static bool enqueue(void *context, error *err) {
    const loaded_peer *loaded = context;
    return loaded->peer->enqueue(&loaded->peer_context, err);
}

static bool prepare(void *context, error *err) {
    const loaded_peer *loaded = context;
    return problem_buffers_restore(buffers_of(&loaded->peer_context), err) &&
           (!loaded->peer->prepare || loaded->peer->prepare(&loaded->peer_context, err));
}

static bool verify(loaded_peer *loaded, error *err) {
    const problem_buffers *buffers = buffers_of(&loaded->peer_context);
    const device *device = &buffers->session->device;
    check_result checked;
    case_run run = problem_buffers_case(buffers, 0);
    TRY(case_run_stage(&run, err));
    TRY(prepare(loaded, err));
    TRY(CUDA(&device->cuda, err, cuGraphLaunch, loaded->graph, device->stream));
    TRY(!loaded->peer->deliver || loaded->peer->deliver(&loaded->peer_context, err));
    TRY(case_run_judge(&run, &checked, err));
    return !checked.wrong || error_set(err, ERROR_INVALID, "%s", checked.reason);
}

bool loaded_peer_open(const problem_buffers *buffers, const peer *peer, loaded_peer *result, error *err) {
    *result = (loaded_peer){.peer = peer, .peer_context = peer_context_of(buffers)};
    bool ok = (!peer->set_up || peer->set_up(&result->peer_context, err)) &&
              (result->graph = device_capture(&buffers->session->device, enqueue, result, err)) &&
              (!peer->answers || verify(result, err));
    return ok || error_prefix(err, "the peer %s", peer->name);
}

void loaded_peer_close(loaded_peer *loaded) {
    if (!loaded->peer) {
        return;
    }
    const device *device = &buffers_of(&loaded->peer_context)->session->device;

    if (loaded->graph) {
        device->cuda.cuGraphExecDestroy(loaded->graph);
    }
    if (loaded->peer->tear_down) {
        loaded->peer->tear_down(&loaded->peer_context);
    }
    guarded_free(buffers_of(&loaded->peer_context)->session, &loaded->scratch);
}

bool loaded_peer_move(loaded_peer *loaded, rng *places, error *err) {
    const gpu_session *session = buffers_of(&loaded->peer_context)->session;
    bool ok = !loaded->scratch.address || guarded_move(session, places, &loaded->scratch, err);
    loaded->peer_context.scratch = (void *)loaded->scratch.address;

    session->device.cuda.cuGraphExecDestroy(loaded->graph);
    loaded->graph = ok ? device_capture(&session->device, enqueue, loaded, err) : NULL;
    return loaded->graph != NULL;
}

timed_work loaded_peer_work(loaded_peer *loaded) {
    return (timed_work){loaded->graph, prepare, loaded};
}
