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

static bool enqueue_plan(void *context, error *err) {
    const loaded_variant *variant = context;
    CUdeviceptr addresses[FAMILY_MAX_BUFFERS];
    list_addresses(variant, addresses);
    return executable_enqueue(variant->executable, addresses, variant->buffers->session->device.stream, err);
}

bool loaded_variant_enqueue(const loaded_variant *variant, error *err) {
    const device *device = &variant->buffers->session->device;
    return variant->graph ? CUDA(&device->cuda, err, cuGraphLaunch, variant->graph, device->stream)
                          : enqueue_plan((void *)variant, err);
}

static bool load(loaded_variant *variant, error *err) {
    const gpu_session *session = variant->buffers->session;
    const family *family = variant->plan->family;
    TRY(variant->executable = gpu_session_load(session, variant->plan, err));

    for (size_t i = 0; i < family->buffer_count; i++) {
        const plan_buffer *sized = &variant->plan->buffers[i];
        device_array *array = &variant->arrays[i];
        if (family->buffers[i].role == ROLE_SCRATCH && !array->address) {
            TRY(guarded_allocate(session, sized, array, err));
            TRY(guarded_fill_bands(session, *array, garbage_around(&(garbage){0}, i, array->type), err));
            TRY(device_set(&session->device, array->address, family->buffers[i].zeroed ? 0 : GARBAGE_POISON,
                           sized->bytes, err));
        }
    }
    return true;
}

loaded_variant *loaded_variant_load_plan(const problem_buffers *buffers, const plan *plan, const device_array *arrays,
                                         error *err) {
    loaded_variant *result = malloc(sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    *result = (loaded_variant){.buffers = buffers, .plan = plan};
    for (size_t i = 0; i < plan->family->buffer_count; i++) {
        result->arrays[i] = arrays[i];
        result->arrays[i].allocation = 0; /* It is borrowed. */
    }

    if (!load(result, err)) {
        loaded_variant_free(result);
        return NULL;
    }
    return result;
}

loaded_variant *loaded_variant_load(const problem_buffers *buffers, const config *config, error *err) {
    plan *built = plan_build(&buffers->problem, config, &buffers->problem.family->steps, err);
    bool has_steps = built && (built->steps.count > 0 || error_set(err, ERROR_LIMIT, "its plan has no step to time"));
    loaded_variant *result = has_steps ? loaded_variant_load_plan(buffers, built, buffers->arrays, err) : NULL;
    if (!result) {
        plan_free(built);
        return NULL;
    }

    result->own_plan = built;
    result->graph = device_capture(&buffers->session->device, enqueue_plan, result, err);
    if (!result->graph) {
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
    if (variant->graph) {
        session->device.cuda.cuGraphExecDestroy(variant->graph);
    }
    for (size_t i = 0; i < variant->plan->family->buffer_count; i++) {
        guarded_free(session, &variant->arrays[i]);
    }
    executable_free(variant->executable);
    plan_free(variant->own_plan);
    free(variant);
}

bool loaded_variant_move(loaded_variant *variant, rng *places, error *err) {
    const problem_buffers *buffers = variant->buffers;
    const device *device = &buffers->session->device;
    for (size_t i = 0; i < buffers->problem.family->buffer_count; i++) {
        if (buffers->problem.family->buffers[i].role == ROLE_SCRATCH) {
            TRY(guarded_move(buffers->session, places, &variant->arrays[i], err));
        } else {
            variant->arrays[i].address = buffers->arrays[i].address;
        }
    }

    device->cuda.cuGraphExecDestroy(variant->graph);
    variant->graph = device_capture(device, enqueue_plan, variant, err);
    return variant->graph != NULL;
}

/* A host function's launches may use anything. */
static bool has_unknown_kernels(const loaded_variant *variant) {
    bool any = false;
    for (size_t i = 0; i < variant->plan->kernels.count; i++) {
        any |= executable_function(variant->executable, i)->registers == 0;
    }
    return any;
}

static bool uses_shared_memory(const loaded_variant *variant) {
    const plan *plan = variant->plan;
    bool uses = false;
    for (size_t i = 0; i < plan->kernels.count; i++) {
        uses |= executable_function(variant->executable, i)->static_shared_bytes > 0;
    }
    for (size_t i = 0; i < plan->steps.count; i++) {
        uses |= plan->steps.items[i].launch.options[LAUNCH_SHARED] > 0;
    }
    return uses;
}

bool loaded_variant_poison_chip(const loaded_variant *variant, const garbage *garbage, error *err) {
    bool is_unknown = has_unknown_kernels(variant);
    return probe_poison_chip(variant->buffers->session->probes, garbage_on_chip(garbage),
                             is_unknown || uses_shared_memory(variant),
                             is_unknown ? 1 : executable_local_bytes(variant->executable), err);
}

bool loaded_variant_run(const loaded_variant *variant, const case_data *data, garbage garbage, check_result *result,
                        error *err) {
    case_run run = {variant->buffers, variant->arrays, data, garbage};
    TRY(case_run_stage(&run, err));
    TRY(loaded_variant_poison_chip(variant, &garbage, err));
    TRY(loaded_variant_enqueue(variant, err));
    return case_run_judge(&run, result, err);
}

bool loaded_variant_verify(const loaded_variant *variant, check_result *result, error *err) {
    const problem_buffers *buffers = variant->buffers;
    *result = (check_result){0};
    for (size_t i = buffers->case_count; !result->wrong && i-- > 0;) {
        TRY(loaded_variant_run(variant, &buffers->cases[i], (garbage){0}, result, err));
    }
    return true;
}

static bool restore(void *context, error *err) {
    return problem_buffers_restore(((const loaded_variant *)context)->buffers, err);
}

timed_work loaded_variant_work(loaded_variant *variant) {
    return (timed_work){variant->graph, restore, variant};
}
