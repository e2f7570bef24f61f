#include "tuner/measure/contender.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/executable.h"
#include "tuner/measure/guarded.h"

static void list_addresses(const contender *contender, CUdeviceptr addresses[FAMILY_MAX_BUFFERS]) {
    for (size_t i = 0; i < contender->plan->family->buffer_count; i++) {
        addresses[i] = contender->arrays[i].address;
    }
}

bool contender_enqueue_step(const contender *contender, size_t step, error *err) {
    CUdeviceptr addresses[FAMILY_MAX_BUFFERS];
    list_addresses(contender, addresses);
    return executable_enqueue_step(contender->executable, step, addresses, contender->bench->rig->device.stream, err);
}

static bool enqueue(void *context, error *err) {
    const contender *contender = context;
    CUdeviceptr addresses[FAMILY_MAX_BUFFERS];
    list_addresses(contender, addresses);
    return executable_enqueue(contender->executable, addresses, contender->bench->rig->device.stream, err);
}

static bool load(contender *contender, const config *config, error *err) {
    const rig *rig = contender->bench->rig;
    const family *family = contender->bench->problem.family;
    bool ok = (contender->plan = plan_build(&contender->bench->problem, config, &family->steps, err)) &&
              (contender->plan->steps.count > 0 || error_set(err, ERROR_LIMIT, "its plan has no step to time")) &&
              (contender->executable = rig_load(rig, contender->plan, err));

    for (size_t i = 0; ok && i < family->buffer_count; i++) {
        if (family->buffers[i].role == ROLE_SCRATCH) {
            const plan_buffer *sized = &contender->plan->buffers[i];
            ok = guarded_allocate(rig, sized, &contender->arrays[i], err) &&
                 (!family->buffers[i].zeroed ||
                  device_set(&rig->device, contender->arrays[i].address, 0, sized->bytes, err));
        }
    }
    return ok && (contender->graph = device_capture(&rig->device, enqueue, contender, err));
}

contender *contender_load(const workbench *bench, const config *config, error *err) {
    contender *result = calloc(1, sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    result->bench = bench;
    memcpy(result->arrays, bench->arrays, sizeof result->arrays);

    if (!load(result, config, err)) {
        contender_free(result);
        return NULL;
    }
    return result;
}

void contender_free(contender *contender) {
    if (!contender) {
        return;
    }
    const rig *rig = contender->bench->rig;
    const family *family = contender->bench->problem.family;

    if (contender->graph) {
        rig->device.cuda.cuGraphExecDestroy(contender->graph);
    }
    for (size_t i = 0; i < family->buffer_count; i++) {
        if (family->buffers[i].role == ROLE_SCRATCH) {
            guarded_free(rig, &contender->arrays[i]);
        }
    }
    executable_free(contender->executable);
    plan_free(contender->plan);
    free(contender);
}

bool contender_move(contender *contender, rng *places, error *err) {
    const workbench *bench = contender->bench;
    const device *device = &bench->rig->device;
    bool ok = true;
    for (size_t i = 0; ok && i < bench->problem.family->buffer_count; i++) {
        if (bench->problem.family->buffers[i].role == ROLE_SCRATCH) {
            ok = guarded_move(bench->rig, places, &contender->arrays[i], err);
        } else {
            contender->arrays[i] = bench->arrays[i];
        }
    }

    device->cuda.cuGraphExecDestroy(contender->graph);
    contender->graph = ok ? device_capture(device, enqueue, contender, err) : NULL;
    return contender->graph != NULL;
}

bool contender_verify_case(const contender *contender, size_t case_index, verdict *result, error *err) {
    const workbench *bench = contender->bench;
    const device *device = &bench->rig->device;
    const family *family = bench->problem.family;

    bool ok = workbench_stage(bench, case_index, err);
    for (size_t i = 0; ok && i < family->buffer_count; i++) {
        const buffer *given = &family->buffers[i];
        ok = given->role != ROLE_SCRATCH || given->zeroed ||
             probe_poison(bench->rig->probes, contender->arrays[i], 0, err);
    }
    return ok && CUDA(&device->cuda, err, cuGraphLaunch, contender->graph, device->stream) &&
           workbench_judge(bench, case_index, contender->arrays, result, err);
}

bool contender_verify(const contender *contender, verdict *result, error *err) {
    bool ok = true;
    *result = (verdict){0};
    for (size_t i = contender->bench->case_count; ok && !result->wrong && i-- > 0;) {
        ok = contender_verify_case(contender, i, result, err);
    }
    return ok;
}

static bool restore(void *context, error *err) {
    return workbench_restore(((const contender *)context)->bench, err);
}

timed_work contender_work(contender *contender) {
    return (timed_work){contender->graph, restore, contender};
}
