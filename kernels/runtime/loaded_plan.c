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

/* What CUDA does not blame on the GPU's state costs the caller nothing but this plan. */
static bool fail_launcher(const tuner_launcher_failure *failure, error *err) {
    bool is_fatal = failure->tuner_status >= CUDA_ERROR_ILLEGAL_ADDRESS &&
                    failure->tuner_status <= CUDA_ERROR_LAUNCH_FAILED &&
                    failure->tuner_status != CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    return error_set(err, is_fatal ? ERROR_DEVICE : ERROR_LIMIT, "%s", failure->tuner_message);
}

static bool load_call(loaded_plan *loaded, const plan_launch *call, error *err) {
    loaded_launcher *launcher = &loaded->launchers[call->kernel];
    if (!launcher->code) {
        tuner_launcher_failure failure;
        TRY(loaded->code.find_launcher(loaded->code.context, call, &launcher->code, err));
        TRY(launcher->code->tuner_open(launcher->handles, &failure) || fail_launcher(&failure, err));
    }

    if (call->argument_count != launcher->code->tuner_count) {
        return error_set(err, ERROR_INVALID,
                         "the manifest passes %zu arguments, but the launcher takes %zu besides streams and handles",
                         call->argument_count, launcher->code->tuner_count);
    }
    for (size_t i = 0; i < call->argument_count; i++) {
        if (call->arguments[i].bytes != launcher->code->tuner_bytes[i]) {
            return error_set(err, ERROR_INVALID, "argument %zu has %zu bytes, but the launcher's parameter has %zu",
                             i + 1, call->arguments[i].bytes, launcher->code->tuner_bytes[i]);
        }
    }
    return create_event(loaded, &loaded->junction, err);
}

bool loaded_plan_create(const cuda_driver *cuda, const gpu_model *gpu, const plan *plan, plan_code code,
                        loaded_plan *result, error *err) {
    *result = (loaded_plan){.cuda = cuda, .plan = plan, .code = code};
    TRY(plan_check_limits(plan, gpu, err));
    result->steps = (loaded_step *)calloc(plan->steps.count + 1, sizeof(loaded_step));
    result->launchers = (loaded_launcher *)calloc(plan->kernels.count + 1, sizeof(loaded_launcher));
    TRY((result->steps && result->launchers) || error_out_of_memory(err));

    bool after_kernel[STEP_MAX_LANES] = {false};
    for (size_t i = 0; i < plan->steps.count; i++) {
        const plan_step *step = &plan->steps.items[i];
        TRY(create_lane(result, step->lane, err));
        TRY(!step->awaited || create_event(result, &result->steps[i].done, err));
        if ((step->kind == STEP_CALL && !load_call(result, &step->launch, err)) ||
            (step->kind == STEP_LAUNCH &&
             !load_launch(result, gpu, &step->launch, after_kernel[step->lane], &result->steps[i], err))) {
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
    for (size_t i = 0; loaded->launchers && i < loaded->plan->kernels.count; i++) {
        if (loaded->launchers[i].code) {
            loaded->launchers[i].code->tuner_close(loaded->launchers[i].handles);
        }
    }
    free(loaded->launchers);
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

/* Makes what is queued on `follower` from now on wait for what is queued on `leader` so far. */
static bool follow(const loaded_plan *loaded, CUstream follower, CUstream leader, error *err) {
    return CUDA(loaded->cuda, err, cuEventRecord, loaded->junction, leader) &&
           CUDA(loaded->cuda, err, cuStreamWaitEvent, follower, loaded->junction, 0);
}

/*
 * A launcher queues on its thread's default stream, which is made a branch of `stream` meanwhile, and so joins a
 * capture too. Code that was built for the legacy default stream stays in order, since the two wait for each other.
 */
static bool enqueue_call(const loaded_plan *loaded, const plan_launch *call, const CUdeviceptr *buffers,
                         CUstream stream, error *err) {
    loaded_launcher *launcher = &loaded->launchers[call->kernel];
    argument_list arguments;
    TRY(launch_encode_arguments(loaded->cuda, loaded->plan, call, buffers, &arguments, err));
    TRY(follow(loaded, CU_STREAM_PER_THREAD, stream, err));

    tuner_launcher_failure failure;
    bool ok = launcher->code->tuner_call(launcher->handles, arguments.addresses, &failure);
    bool has_joined = follow(loaded, stream, CU_STREAM_PER_THREAD, err);
    return ok ? has_joined : fail_launcher(&failure, err);
}

static bool enqueue_operation(const loaded_plan *loaded, size_t index, const CUdeviceptr *buffers, CUstream stream,
                              bool may_overlap, error *err) {
    const plan_step *step = &loaded->plan->steps.items[index];
    if (step->kind == STEP_LAUNCH || step->kind == STEP_CALL) {
        bool ok = step->kind == STEP_CALL ? enqueue_call(loaded, &step->launch, buffers, stream, err)
                                          : enqueue_launch(loaded, index, buffers, stream, may_overlap, err);
        return ok || error_prefix(err, "%s", loaded->plan->kernels.items[step->launch.kernel].name);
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
