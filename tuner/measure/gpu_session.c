#include "tuner/measure/gpu_session.h"

#include <stdlib.h>

#include "base/chars.h"
#include "kernels/runtime/executable.h"

/* Turning to another process's work and back takes longer than this. */
static const double shortest_switch_us = 50;

static bool open_device(gpu_session *session, int ordinal, error *err) {
    TRY(device_open(ordinal, &session->device, err));
    TRY(nvrtc_suits_driver(session->compiler->nvrtc, err));
    TRY(session->probes = probes_load(&session->device, session->compiler, err));
    return CUDA(&session->device.cuda, err, cuMemGetInfo, &session->free_bytes, &(size_t){0});
}

gpu_session *gpu_session_open(int ordinal, const compiler *compiler, error *err) {
    gpu_session *result = calloc(1, sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    result->compiler = compiler;

    if (!open_device(result, ordinal, err)) {
        gpu_session_close(result);
        return NULL;
    }

    environment *environment = &result->device.environment;
    result->monitor = monitor_open(environment);
    result->trace = trace_start(&result->no_trace);
    environment->method = result->trace ? TIMING_CUPTI : TIMING_EVENTS;
    string_copy(environment->nvrtc, sizeof environment->nvrtc, nvrtc_version(compiler->nvrtc));
    return result;
}

void gpu_session_close(gpu_session *session) {
    if (session) {
        trace_stop(session->trace);
        probes_free(session->probes);
        device_close(&session->device);
        free(session);
    }
}

bool gpu_session_wait(const gpu_session *session, error *err) {
    if (!device_wait(&session->device, err)) {
        return false;
    }
    if (session->on_progress) {
        session->on_progress(session->progress_context);
    }
    return true;
}

bool gpu_session_is_disturbed(const gpu_session *session) {
    if (monitor_is_throttled(&session->monitor)) {
        return true;
    }
    double gap_us = 0;
    error ignored; /* A lost context shows in the next call that matters. */
    return monitor_is_shared(&session->monitor) && probe_longest_interruption(session->probes, &gap_us, &ignored) &&
           gap_us > shortest_switch_us;
}

executable *gpu_session_load(const gpu_session *session, const plan *plan, error *err) {
    communicator shared = {0};
    if (session->group && plan->communicates && !rank_group_connect(session->group, &plan->nccl, &shared, err)) {
        return NULL;
    }
    executable *loaded = executable_load(&session->device, session->compiler, plan, err);
    if (loaded) {
        executable_connect(loaded, shared);
    }
    return loaded;
}
