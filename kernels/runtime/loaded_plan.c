#include "kernels/runtime/loaded_plan.h"

#include <stdlib.h>

static bool create_event(const loaded_plan *loaded, CUevent *event, error *err) {
    return *event || CUDA(loaded->cuda, err, cuEventCreate, event, CU_EVENT_DISABLE_TIMING);
}

static bool create_lane(loaded_plan *loaded, int lane, error *err) {
    if (lane == 0 || loaded->lanes[lane]) {
        return true;
    }
    TRY(CUDA(loaded->cuda, err, cuStreamCreate, &loaded->lanes[lane], CU_STREAM_NON_BLOCKING));
    return create_event(loaded, &loaded->junction, err);
}

static bool load_launch(const loaded_plan *loaded, const gpu_model *gpu, const plan_launch *launch, bool after_kernel,
                        loaded_step *result, error *err) {
    const plan_code *code = &loaded->code;
    CUfunction function = NULL;
    TRY(code->find_kernel(code->context, launch, &function, err));
    for (size_t i = 0; i < launch->constant_count; i++) {
        TRY(code->find_variable(code->context, launch, &launch->constants[i], &result->constants[i], err));
    }
    bool follows_kernel = after_kernel && launch->constant_count == 0; /* Else it follows their copies. */
    return launch_load(loaded->cuda, gpu, launch, function, follows_kernel, &result->launch, err);
}

bool loaded_plan_create(const cuda_driver *cuda, const gpu_model *gpu, const plan *plan, plan_code code,
                        loaded_plan *result, error *err) {
    *result = (loaded_plan){.cuda = cuda, .plan = plan, .code = code};
    TRY(plan_check_limits(plan, gpu, err));
    result->steps = (loaded_step *)calloc(plan->steps.count + 1, sizeof(loaded_step));
    TRY(result->steps || error_out_of_memory(err));

    bool after_kernel[STEP_MAX_LANES] = {false};
    for (size_t i = 0; i < plan->steps.count; i++) {
        const plan_step *step = &plan->steps.items[i];
        TRY(create_lane(result, step->lane, err));
        TRY(!step->awaited || create_event(result, &result->steps[i].done, err));
        if (step->kind == STEP_LAUNCH &&
            !load_launch(result, gpu, &step->launch, after_kernel[step->lane], &result->steps[i], err)) {
            return error_prefix(err, "%s", plan->kernels.items[step->launch.kernel].name);
        }
        after_kernel[step->lane] = step->kind == STEP_LAUNCH;
    }
    return true;
}

void loaded_plan_free(loaded_plan *loaded) {
    for (size_t i = 0; loaded->steps && i < loaded->plan->steps.count; i++) {
        if (loaded->steps[i].done) {
            loaded->cuda->cuEventDestroy(loaded->steps[i].done);
        }
    }
    for (size_t lane = 1; lane < STEP_MAX_LANES; lane++) {
        if (loaded->lanes[lane]) {
            loaded->cuda->cuStreamDestroy(loaded->lanes[lane]);
        }
    }
    if (loaded->junction) {
        loaded->cuda->cuEventDestroy(loaded->junction);
    }
    free(loaded->steps);
}

static bool enqueue_launch(const loaded_plan *loaded, size_t index, const CUdeviceptr *buffers, CUstream stream,
                           bool may_overlap, error *err) {
    const plan_launch *launch = &loaded->plan->steps.items[index].launch;
    const loaded_step *step = &loaded->steps[index];
    for (size_t i = 0; i < launch->constant_count; i++) {
        const plan_constant *constant = &launch->constants[i];
        TRY(constant->bytes == 0 || CUDA(loaded->cuda, err, cuMemcpyDtoDAsync, step->constants[i],
                                         pointer_address(constant->from, buffers), constant->bytes, stream));
    }

    argument_list arguments;
    TRY(launch_encode_arguments(loaded->cuda, loaded->plan, launch, buffers, &arguments, err));

    CUlaunchConfig config = step->launch.config;
    config.hStream = stream;
    config.numAttrs -= step->launch.starts_early && !may_overlap;
    return CUDA(loaded->cuda, err, cuLaunchKernelEx, &config, step->launch.function, arguments.addresses, NULL);
}

static bool enqueue_operation(const loaded_plan *loaded, size_t index, const CUdeviceptr *buffers, CUstream stream,
                              bool may_overlap, error *err) {
    const plan_step *step = &loaded->plan->steps.items[index];
    if (step->kind == STEP_LAUNCH) {
        return enqueue_launch(loaded, index, buffers, stream, may_overlap, err) ||
               error_prefix(err, "%s", loaded->plan->kernels.items[step->launch.kernel].name);
    }

    CUdeviceptr from = pointer_address(step->from, buffers);
    CUdeviceptr to = pointer_address(step->to, buffers);
    switch (step->kind) {
    case STEP_MEMSET:
        return CUDA(loaded->cuda, err, cuMemsetD8Async, to, step->byte, step->bytes, stream);
    case STEP_COPY:
        return CUDA(loaded->cuda, err, cuMemcpyDtoDAsync, to, from, step->bytes, stream);
    default:
        return loaded->code.enqueue_collective(loaded->code.context, &step->collective, from, to, stream, err);
    }
}

/* Makes what is queued on `follower` from now on wait for what is queued on `leader` so far. */
static bool follow(const loaded_plan *loaded, CUstream follower, CUstream leader, error *err) {
    return CUDA(loaded->cuda, err, cuEventRecord, loaded->junction, leader) &&
           CUDA(loaded->cuda, err, cuStreamWaitEvent, follower, loaded->junction, 0);
}

static bool fork_and_enqueue(const loaded_plan *loaded, const CUdeviceptr *buffers, CUstream caller, error *err) {
    for (size_t lane = 1; lane < STEP_MAX_LANES; lane++) {
        TRY(!loaded->lanes[lane] || follow(loaded, loaded->lanes[lane], caller, err));
    }

    for (size_t index = 0; index < loaded->plan->steps.count; index++) {
        const plan_step *step = &loaded->plan->steps.items[index];
        CUstream stream = step->lane > 0 ? loaded->lanes[step->lane] : caller;
        for (size_t i = 0; i < step->wait_count; i++) {
            TRY(CUDA(loaded->cuda, err, cuStreamWaitEvent, stream, loaded->steps[step->waits[i]].done, 0));
        }
        TRY(enqueue_operation(loaded, index, buffers, stream, true, err));
        TRY(!step->awaited || CUDA(loaded->cuda, err, cuEventRecord, loaded->steps[index].done, stream));
    }
    return true;
}

bool loaded_plan_enqueue(const loaded_plan *loaded, const CUdeviceptr *buffers, CUstream stream, error *err) {
    bool ok = fork_and_enqueue(loaded, buffers, stream, err);

    /* Lanes join even after a failure: `stream` must cover what was queued, and a capture cannot end otherwise. */
    error later;
    for (size_t lane = 1; lane < STEP_MAX_LANES; lane++) {
        ok &= !loaded->lanes[lane] || follow(loaded, stream, loaded->lanes[lane], ok ? err : &later);
    }
    return ok;
}

bool loaded_plan_enqueue_step(const loaded_plan *loaded, size_t index, const CUdeviceptr *buffers, CUstream stream,
                              error *err) {
    return enqueue_operation(loaded, index, buffers, stream, false, err);
}
