#include "tuner/measure/gpu_session.h"

#include <stdlib.h>

#include "base/chars.h"
#include "kernels/runtime/executable.h"

gpu_session *gpu_session_open(int ordinal, const compiler *compiler, error *err) {
    gpu_session *result = calloc(1, sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    result->compiler = compiler;

    if (!device_open(ordinal, &result->device, err) || !nvrtc_suits_driver(compiler->nvrtc, err) ||
        !(result->probes = probes_load(&result->device, compiler, err))) {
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
