#include "tuner/measure/rig.h"

#include <stdlib.h>

#include "base/chars.h"
#include "kernels/cuda/executable.h"

rig *rig_open(int ordinal, const compiler *compiler, error *err) {
    rig *result = calloc(1, sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    result->compiler = compiler;

    if (!device_open(ordinal, &result->device, err) || !nvrtc_suits_driver(compiler->nvrtc, err) ||
        !(result->probes = probes_load(&result->device, compiler, err))) {
        rig_close(result);
        return NULL;
    }

    environment *environment = &result->device.environment;
    result->monitor = monitor_open(environment);
    result->trace = trace_start(&result->no_trace);
    environment->method = result->trace ? TIMING_CUPTI : TIMING_EVENTS;
    string_copy(environment->nvrtc, sizeof environment->nvrtc, nvrtc_version(compiler->nvrtc));
    return result;
}

void rig_close(rig *rig) {
    if (rig) {
        trace_stop(rig->trace);
        probes_free(rig->probes);
        device_close(&rig->device);
        free(rig);
    }
}

bool rig_wait(const rig *rig, error *err) {
    if (!device_wait(&rig->device, err)) {
        return false;
    }
    if (rig->on_progress) {
        rig->on_progress(rig->progress_context);
    }
    return true;
}

executable *rig_load(const rig *rig, const plan *plan, error *err) {
    communicator shared = {0};
    if (rig->team && plan->communicates && !team_connect(rig->team, &plan->nccl, &shared, err)) {
        return NULL;
    }
    executable *loaded = executable_load(&rig->device, rig->compiler, plan, err);
    if (loaded) {
        executable_connect(loaded, shared);
    }
    return loaded;
}
