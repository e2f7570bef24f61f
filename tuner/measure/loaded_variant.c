#include "tuner/measure/loaded_variant.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/runtime/executable.h"
#include "tuner/measure/guarded.h"

static void list_addresses(const loaded_variant *variant, CUdeviceptr addresses[FAMILY_MAX_BUFFERS]) {
    for (size_t i = 0; i < variant->plan->family->buffer_count; i++) {
        addresses[i] = variant->arrays[i].address;
    }
}

bool loaded_variant_enqueue_step(const loaded_variant *variant, size_t step, error *err) {
    CUdeviceptr addresses[FAMILY_MAX_BUFFERS];
    list_addresses(variant, addresses);
    return executable_enqueue_step(variant->executable, step, addresses, variant->buffers->session->device.stream, err);
}

static bool enqueue(void *context, error *err) {
    const loaded_variant *variant = context;
    CUdeviceptr addresses[FAMILY_MAX_BUFFERS];
    list_addresses(variant, addresses);
    return executable_enqueue(variant->executable, addresses, variant->buffers->session->device.stream, err);
}

static bool load(loaded_variant *variant, const config *config, error *err) {
    const gpu_session *session = variant->buffers->session;
    const family *family = variant->buffers->problem.family;
    bool ok = (variant->plan = plan_build(&variant->buffers->problem, config, &family->steps, err)) &&
              (variant->plan->steps.count > 0 || error_set(err, ERROR_LIMIT, "its plan has no step to time")) &&
              (variant->executable = gpu_session_load(session, variant->plan, err));

    for (size_t i = 0; ok && i < family->buffer_count; i++) {
        if (family->buffers[i].role == ROLE_SCRATCH) {
            const plan_buffer *sized = &variant->plan->buffers[i];
            ok = guarded_allocate(session, sized, &variant->arrays[i], err) &&
                 (!family->buffers[i].zeroed ||
                  device_set(&session->device, variant->arrays[i].address, 0, sized->bytes, err));
        }
    }
    return ok && (variant->graph = device_capture(&session->device, enqueue, variant, err));
}

loaded_variant *loaded_variant_load(const problem_buffers *buffers, const config *config, error *err) {
    loaded_variant *result = calloc(1, sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    result->buffers = buffers;
    memcpy(result->arrays, buffers->arrays, sizeof result->arrays);

    if (!load(result, config, err)) {
        loaded_variant_free(result);
        return NULL;
    }
    return result;
}

void loaded_variant_free(loaded_variant *variant) {
    if (!variant) {
        return;
    }
    const gpu_session *session = variant->buffers->session;
    const family *family = variant->buffers->problem.family;

    if (variant->graph) {
        session->device.cuda.cuGraphExecDestroy(variant->graph);
    }
    for (size_t i = 0; i < family->buffer_count; i++) {
        if (family->buffers[i].role == ROLE_SCRATCH) {
            guarded_free(session, &variant->arrays[i]);
        }
    }
    executable_free(variant->executable);
    plan_free(variant->plan);
    free(variant);
}

bool loaded_variant_move(loaded_variant *variant, rng *places, error *err) {
    const problem_buffers *buffers = variant->buffers;
    const device *device = &buffers->session->device;
    bool ok = true;
    for (size_t i = 0; ok && i < buffers->problem.family->buffer_count; i++) {
        if (buffers->problem.family->buffers[i].role == ROLE_SCRATCH) {
            ok = guarded_move(buffers->session, places, &variant->arrays[i], err);
        } else {
            variant->arrays[i] = buffers->arrays[i];
        }
    }

    device->cuda.cuGraphExecDestroy(variant->graph);
    variant->graph = ok ? device_capture(device, enqueue, variant, err) : NULL;
    return variant->graph != NULL;
}

bool loaded_variant_verify_case(const loaded_variant *variant, size_t case_index, check_result *result, error *err) {
    const problem_buffers *buffers = variant->buffers;
    const device *device = &buffers->session->device;
    const family *family = buffers->problem.family;

    bool ok = problem_buffers_stage(buffers, case_index, err);
    for (size_t i = 0; ok && i < family->buffer_count; i++) {
        const buffer *given = &family->buffers[i];
        ok = given->role != ROLE_SCRATCH || given->zeroed ||
             probe_poison(buffers->session->probes, variant->arrays[i], 0, err);
    }
    return ok && CUDA(&device->cuda, err, cuGraphLaunch, variant->graph, device->stream) &&
           problem_buffers_judge(buffers, case_index, variant->arrays, result, err);
}

bool loaded_variant_verify(const loaded_variant *variant, check_result *result, error *err) {
    bool ok = true;
    *result = (check_result){0};
    for (size_t i = variant->buffers->case_count; ok && !result->wrong && i-- > 0;) {
        ok = loaded_variant_verify_case(variant, i, result, err);
    }
    return ok;
}

static bool restore(void *context, error *err) {
    return problem_buffers_restore(((const loaded_variant *)context)->buffers, err);
}

timed_work loaded_variant_work(loaded_variant *variant) {
    return (timed_work){variant->graph, restore, variant};
}
