#include "kernels/runtime/executable.h"

#include <stdlib.h>
#include <sys/param.h>

#include "kernels/compile/cubin.h"

struct executable {
    const device *device;
    const compiler *compiler;
    function *functions; /* One per kernel of the plan, loaded at its first launch. */
    bool borrows_functions;
    communicator communicator;
    loaded_plan loaded;
};

static bool check_arguments(const cuda_driver *cuda, const function *kernel, const plan_launch *launch, error *err) {
    if (kernel->parameter_count != launch->argument_count) {
        return error_set(err, ERROR_INVALID, "the manifest passes %zu arguments, but the kernel takes %zu",
                         launch->argument_count, kernel->parameter_count);
    }

    for (size_t i = 0; i < launch->argument_count; i++) {
        size_t offset = 0;
        size_t taken = 0;
        size_t given = launch->arguments[i].bytes;
        TRY(CUDA(cuda, err, cuFuncGetParamInfo, kernel->handle, i, &offset, &taken));
        if (given != taken) {
            return error_set(err, ERROR_INVALID, "argument %zu has %zu bytes, but the kernel's parameter has %zu",
                             i + 1, given, taken);
        }
    }
    return true;
}

static bool find_kernel(void *context, const plan_launch *launch, CUfunction *result, error *err) {
    const executable *self = context;
    const plan_kernel *kernel = &self->loaded.plan->kernels.items[launch->kernel];
    function *loaded = &self->functions[launch->kernel];
    TRY(loaded->module || function_load(self->device, self->compiler, kernel, loaded, err));
    *result = loaded->handle;
    return check_arguments(&self->device->cuda, loaded, launch, err);
}

static bool find_variable(void *context, const plan_launch *launch, const plan_constant *constant, CUdeviceptr *result,
                          error *err) {
    const executable *self = context;
    const plan_kernel *kernel = &self->loaded.plan->kernels.items[launch->kernel];
    binary compiled;
    TRY(compiler_get(self->compiler, kernel, self->device->environment.gpu.compute_capability, &compiled, err));

    cubin_variable found;
    bool ok = cubin_find_variable(&compiled, constant->variable, constant->bytes, &found, err) &&
              CUDA(&self->device->cuda, err, cuModuleGetGlobal, result, NULL, self->functions[launch->kernel].module,
                   found.symbol);
    binary_free(&compiled);
    return ok;
}

static bool find_launcher(void *context, const plan_launch *call, const tuner_launcher **result, error *err) {
    const executable *self = context;
    function *loaded = &self->functions[call->kernel];
    TRY(function_load(self->device, self->compiler, &self->loaded.plan->kernels.items[call->kernel], loaded, err));
    *result = loaded->shared_object.launcher;
    return true;
}

static bool enqueue_collective(void *context, const plan_collective *collective, CUdeviceptr from, CUdeviceptr to,
                               CUstream stream, error *err) {
    const executable *self = context;
    return communicator_enqueue(self->communicator, self->loaded.plan->world, collective, from, to, stream, err);
}

/* With NULL for `borrowed`, it loads functions of its own. */
static executable *create(const device *device, const compiler *compiler, const plan *plan, function *borrowed,
                          error *err) {
    executable *result = malloc(sizeof *result);
    TRY_OR(result || error_out_of_memory(err), return NULL);
    *result = (executable){
        .device = device,
        .compiler = compiler,
        .functions = borrowed ? borrowed : calloc(plan->kernels.count + 1, sizeof(function)),
        .borrows_functions = borrowed != NULL,
    };

    plan_code code = {result, find_kernel, find_variable, find_launcher, enqueue_collective};
    if (!(result->functions || error_out_of_memory(err)) ||
        !loaded_plan_create(&device->cuda, &device->environment.gpu, plan, code, &result->loaded, err)) {
        executable_free(result);
        return NULL;
    }
    return result;
}

executable *executable_load(const device *device, const compiler *compiler, const plan *plan, error *err) {
    return create(device, compiler, plan, NULL, err);
}

/* A launcher may keep anything in variables of its own. */
static bool has_variables(const plan *plan) {
    bool any = false;
    for (size_t i = 0; i < plan->steps.count; i++) {
        any |= plan->steps.items[i].launch.constant_count > 0 || plan->steps.items[i].kind == STEP_CALL;
    }
    return any;
}

executable *executable_branch(const executable *original, error *err) {
    function *borrowed = has_variables(original->loaded.plan) ? NULL : original->functions;
    return create(original->device, original->compiler, original->loaded.plan, borrowed, err);
}

bool executable_is_stateless(const executable *executable) {
    return !executable->loaded.junction && !executable->loaded.plan->communicates &&
           !has_variables(executable->loaded.plan);
}

void executable_replace_plan(executable *executable, const plan *plan) {
    executable->loaded.plan = plan;
}

void executable_connect(executable *executable, communicator communicator) {
    executable->communicator = communicator;
}

void executable_free(executable *executable) {
    if (!executable) {
        return;
    }
    loaded_plan_free(&executable->loaded);
    function *own = executable->borrows_functions ? NULL : executable->functions;
    for (size_t i = 0; own && i < executable->loaded.plan->kernels.count; i++) {
        function_unload(executable->device, &own[i]);
    }
    free(own);
    free(executable);
}

bool executable_enqueue(const executable *executable, const CUdeviceptr *buffers, CUstream stream, error *err) {
    return loaded_plan_enqueue(&executable->loaded, buffers, stream, err);
}

bool executable_enqueue_step(const executable *executable, size_t index, const CUdeviceptr *buffers, CUstream stream,
                             error *err) {
    return loaded_plan_enqueue_step(&executable->loaded, index, buffers, stream, err);
}

const loaded_plan *executable_loaded(const executable *executable) {
    return &executable->loaded;
}

const function *executable_function(const executable *executable, size_t kernel) {
    return &executable->functions[kernel];
}

int executable_registers(const executable *executable) {
    int most = 0;
    for (size_t i = 0; i < executable->loaded.plan->kernels.count; i++) {
        most = MAX(most, executable->functions[i].registers);
    }
    return most;
}

int executable_local_bytes(const executable *executable) {
    int most = 0;
    for (size_t i = 0; i < executable->loaded.plan->kernels.count; i++) {
        most = MAX(most, executable->functions[i].local_bytes);
    }
    return most;
}
