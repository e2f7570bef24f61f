#include "kernels/runtime/executable.h"

#include <stdlib.h>
#include <sys/param.h>

#include "kernels/compile/cubin.h"
#include "kernels/plan/limits.h"

enum {
    FIRST_WITH_EARLY_LAUNCH = 90
};

typedef struct {
    launch_site site; /* Without its stream. */
    CUevent done;     /* Only if another lane waits for the step. */
    CUdeviceptr constants[STEP_MAX_CONSTANTS];
} loaded_step;

struct executable {
    const device *device;
    const compiler *compiler;
    const plan *plan;
    function *functions; /* One per kernel of the plan. */
    bool borrows_functions;
    loaded_step *steps;
    CUstream lanes[STEP_MAX_LANES]; /* NULL for lane 0, which is the caller's, and for those unused. */
    CUevent junction;               /* For forking and joining. */
    communicator communicator;
};

static bool create_event(const executable *executable, CUevent *event, error *err) {
    return *event || CUDA(&executable->device->cuda, err, cuEventCreate, event, CU_EVENT_DISABLE_TIMING);
}

static bool load_launch(executable *executable, const plan_launch *launch, bool follows_kernel, launch_site *site,
                        error *err) {
    const device *device = executable->device;
    int lowest_priority = 0;
    site->may_start_early = follows_kernel && device->environment.gpu.compute_capability >= FIRST_WITH_EARLY_LAUNCH;
    return (function_admit(device, &executable->functions[launch->kernel], launch, &site->grid_width, err) &&
            (!launch->urgent ||
             CUDA(&device->cuda, err, cuCtxGetStreamPriorityRange, &lowest_priority, &site->priority))) ||
           error_prefix(err, "%s", executable->plan->kernels.items[launch->kernel].name);
}

static bool locate_constants(const executable *executable, const plan_launch *launch, CUdeviceptr *addresses,
                             error *err) {
    const device *device = executable->device;
    const plan_kernel *kernel = &executable->plan->kernels.items[launch->kernel];
    binary compiled = {0};
    bool ok = launch->constant_count == 0 ||
              compiler_get(executable->compiler, kernel, device->environment.gpu.compute_capability, &compiled, err);

    for (size_t i = 0; ok && i < launch->constant_count; i++) {
        cubin_variable found;
        ok = cubin_find_variable(&compiled, launch->constants[i].variable, launch->constants[i].bytes, &found, err) &&
             CUDA(&device->cuda, err, cuModuleGetGlobal, &addresses[i], NULL,
                  executable->functions[launch->kernel].module, found.symbol);
    }
    binary_free(&compiled);
    return ok || error_prefix(err, "%s", kernel->name);
}

static bool load_steps(executable *executable, error *err) {
    const plan *plan = executable->plan;
    bool after_kernel[STEP_MAX_LANES] = {false};
    bool ok = true;
    for (size_t i = 0; ok && i < plan->steps.count; i++) {
        const plan_step *step = &plan->steps.items[i];
        CUstream *lane = &executable->lanes[step->lane];
        if (step->lane > 0 && !*lane) {
            ok = CUDA(&executable->device->cuda, err, cuStreamCreate, lane, CU_STREAM_NON_BLOCKING) &&
                 create_event(executable, &executable->junction, err);
        }

        loaded_step *loaded = &executable->steps[i];
        bool follows_kernel = after_kernel[step->lane] && step->launch.constant_count == 0;
        ok =
            ok && (!step->awaited || create_event(executable, &loaded->done, err)) &&
            (step->kind != STEP_LAUNCH || (load_launch(executable, &step->launch, follows_kernel, &loaded->site, err) &&
                                           locate_constants(executable, &step->launch, loaded->constants, err)));
        after_kernel[step->lane] = step->kind == STEP_LAUNCH;
    }
    return ok;
}

/* With NULL for `borrowed`, it loads functions of its own. */
static executable *create(const device *device, const compiler *compiler, const plan *plan, function *borrowed,
                          error *err) {
    executable *result = malloc(sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    *result = (executable){
        .device = device,
        .compiler = compiler,
        .plan = plan,
        .functions = borrowed ? borrowed : calloc(plan->kernels.count + 1, sizeof(function)),
        .borrows_functions = borrowed != NULL,
        .steps = calloc(plan->steps.count + 1, sizeof(loaded_step)),
    };

    bool ok = ((result->functions && result->steps) || error_out_of_memory(err)) &&
              plan_check_limits(plan, &device->environment.gpu, err);
    for (size_t i = 0; ok && !borrowed && i < plan->kernels.count; i++) {
        const plan_kernel *kernel = &plan->kernels.items[i];
        ok = function_load(device, compiler, kernel, &result->functions[i], err) ||
             error_prefix(err, "%s", kernel->name);
    }

    if (!ok || !load_steps(result, err)) {
        executable_free(result);
        return NULL;
    }
    return result;
}

executable *executable_load(const device *device, const compiler *compiler, const plan *plan, error *err) {
    return create(device, compiler, plan, NULL, err);
}

static bool sets_constants(const plan *plan) {
    bool any = false;
    for (size_t i = 0; i < plan->steps.count; i++) {
        any |= plan->steps.items[i].launch.constant_count > 0;
    }
    return any;
}

executable *executable_branch(const executable *original, error *err) {
    function *borrowed = sets_constants(original->plan) ? NULL : original->functions;
    return create(original->device, original->compiler, original->plan, borrowed, err);
}

bool executable_is_stateless(const executable *executable) {
    return !executable->junction && !executable->plan->communicates && !sets_constants(executable->plan);
}

void executable_replace_plan(executable *executable, const plan *plan) {
    executable->plan = plan;
}

void executable_connect(executable *executable, communicator communicator) {
    executable->communicator = communicator;
}

void executable_free(executable *executable) {
    if (!executable) {
        return;
    }
    const cuda_driver *cuda = &executable->device->cuda;

    for (size_t i = 0; executable->steps && i < executable->plan->steps.count; i++) {
        if (executable->steps[i].done) {
            cuda->cuEventDestroy(executable->steps[i].done);
        }
    }
    for (size_t i = 0; i < STEP_MAX_LANES; i++) {
        if (executable->lanes[i]) {
            cuda->cuStreamDestroy(executable->lanes[i]);
        }
    }
    if (executable->junction) {
        cuda->cuEventDestroy(executable->junction);
    }

    function *own = executable->borrows_functions ? NULL : executable->functions;
    for (size_t i = 0; own && i < executable->plan->kernels.count; i++) {
        function_unload(executable->device, &own[i]);
    }
    free(own);
    free(executable->steps);
    free(executable);
}

/* Makes what is queued on `follower` from now on wait for what is queued on `leader` so far. */
static bool follow(const executable *executable, CUstream follower, CUstream leader, error *err) {
    const cuda_driver *cuda = &executable->device->cuda;
    return CUDA(cuda, err, cuEventRecord, executable->junction, leader) &&
           CUDA(cuda, err, cuStreamWaitEvent, follower, executable->junction, 0);
}

static bool enqueue_operation(const executable *executable, size_t index, const CUdeviceptr *buffers, CUstream stream,
                              bool may_overlap, error *err) {
    const cuda_driver *cuda = &executable->device->cuda;
    const plan *plan = executable->plan;
    const plan_step *step = &plan->steps.items[index];
    for (size_t i = 0; i < step->launch.constant_count; i++) {
        const plan_constant *constant = &step->launch.constants[i];
        CUdeviceptr from = buffers[constant->from.buffer] + constant->from.offset_bytes;
        if (constant->bytes > 0 &&
            !CUDA(cuda, err, cuMemcpyDtoDAsync, executable->steps[index].constants[i], from, constant->bytes, stream)) {
            return false;
        }
    }
    if (step->kind == STEP_LAUNCH) {
        launch_site site = executable->steps[index].site;
        site.stream = stream;
        site.may_start_early &= may_overlap;
        size_t kernel = step->launch.kernel;
        return function_launch(executable->device, &executable->functions[kernel], plan, &step->launch, &site, buffers,
                               err) ||
               error_prefix(err, "%s", plan->kernels.items[kernel].name);
    }

    CUdeviceptr to = buffers[step->to.buffer] + step->to.offset_bytes;
    if (step->kind == STEP_MEMSET) {
        return CUDA(cuda, err, cuMemsetD8Async, to, step->byte, step->bytes, stream);
    }
    CUdeviceptr from = buffers[step->from.buffer] + step->from.offset_bytes;
    if (step->kind == STEP_COLLECTIVE) {
        return communicator_enqueue(executable->communicator, plan->world, &step->collective, from, to, stream, err);
    }
    return CUDA(cuda, err, cuMemcpyDtoDAsync, to, from, step->bytes, stream);
}

static bool enqueue_step(const executable *executable, size_t index, const CUdeviceptr *buffers, CUstream caller,
                         error *err) {
    const cuda_driver *cuda = &executable->device->cuda;
    const plan_step *step = &executable->plan->steps.items[index];
    CUstream stream = step->lane > 0 ? executable->lanes[step->lane] : caller;

    bool ok = true;
    for (size_t i = 0; ok && i < step->wait_count; i++) {
        ok = CUDA(cuda, err, cuStreamWaitEvent, stream, executable->steps[step->waits[i]].done, 0);
    }
    return ok && enqueue_operation(executable, index, buffers, stream, true, err) &&
           (!step->awaited || CUDA(cuda, err, cuEventRecord, executable->steps[index].done, stream));
}

bool executable_enqueue(const executable *executable, const CUdeviceptr *buffers, CUstream stream, error *err) {
    bool ok = true;
    for (size_t lane = 1; ok && lane < STEP_MAX_LANES; lane++) {
        ok = !executable->lanes[lane] || follow(executable, executable->lanes[lane], stream, err);
    }
    for (size_t i = 0; ok && i < executable->plan->steps.count; i++) {
        ok = enqueue_step(executable, i, buffers, stream, err);
    }

    /* Even after a failure: the caller's stream must cover what was queued, and a capture cannot end with lanes apart.
     */
    error later;
    for (size_t lane = 1; lane < STEP_MAX_LANES; lane++) {
        ok &= !executable->lanes[lane] || follow(executable, stream, executable->lanes[lane], ok ? err : &later);
    }
    return ok;
}

bool executable_enqueue_step(const executable *executable, size_t index, const CUdeviceptr *buffers, CUstream stream,
                             error *err) {
    return enqueue_operation(executable, index, buffers, stream, false, err);
}

const plan *executable_plan(const executable *executable) {
    return executable->plan;
}

const launch_site *executable_site(const executable *executable, size_t index) {
    return &executable->steps[index].site;
}

const function *executable_function(const executable *executable, size_t kernel) {
    return &executable->functions[kernel];
}

int executable_registers(const executable *executable) {
    int most = 0;
    for (size_t i = 0; i < executable->plan->kernels.count; i++) {
        most = MAX(most, executable->functions[i].registers);
    }
    return most;
}

int executable_local_bytes(const executable *executable) {
    int most = 0;
    for (size_t i = 0; i < executable->plan->kernels.count; i++) {
        most = MAX(most, executable->functions[i].local_bytes);
    }
    return most;
}
