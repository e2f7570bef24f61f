#include "tools/benchmark/library/host_time.h"

#include "base/clock.h"
#include "kernels/runtime/arguments.h"
#include "kernels/runtime/function.h"
#include "tuner/measure/statistics.h"

enum {
    ROUNDS = 101,
    CALLS = 100 /* Few enough that the driver's queue never fills. */
};

typedef struct {
    const cuda_driver *cuda;
    function function;
    CUlaunchConfig config;
    CUlaunchAttribute attributes[LAUNCH_MAX_ATTRIBUTES];
    argument_list arguments;
} bare_launch;

static bool load_bare(const subject *subject, const compiler *compiler, bare_launch *bare, error *err) {
    const device *device = subject->device;
    const plan_launch *launch = &subject->plan->steps.items[0].launch;
    launch_site site = {.stream = device->stream};
    bool ok = function_load(device, compiler, &subject->plan->kernels.items[0], &bare->function, err) &&
              function_admit(device, &bare->function, launch, &site.grid_width, err);
    bare->config = launch_configure(launch, &site, bare->attributes);
    return ok && arguments_encode(device, subject->plan, launch, subject->buffers, &bare->arguments, err);
}

static bool launch_bare(void *context, error *err) {
    bare_launch *bare = context;
    return CUDA(bare->cuda, err, cuLaunchKernelEx, &bare->config, bare->function.handle, bare->arguments.addresses,
                NULL);
}

static bool time_calls(const device *device, bool (*call)(void *, error *), void *context, double *each_us,
                       error *err) {
    bool ok = device_wait(device, err);
    double start_s = clock_now_s();
    for (int i = 0; ok && i < CALLS; i++) {
        ok = call(context, err);
    }
    *each_us = 1e6 * (clock_now_s() - start_s) / CALLS;
    return ok;
}

bool host_time(subject *subject, const compiler *compiler, host_times *result, error *err) {
    const device *device = subject->device;
    bare_launch bare = {.cuda = &device->cuda};
    double bare_us[ROUNDS];
    double library_us[ROUNDS];

    bool ok = load_bare(subject, compiler, &bare, err);
    for (int round = 0; ok && round < ROUNDS; round++) {
        ok = time_calls(device, launch_bare, &bare, &bare_us[round], err) &&
             time_calls(device, subject_call, subject, &library_us[round], err);
    }
    ok = ok && device_wait(device, err);
    if (ok) {
        *result = (host_times){timing_summarize(bare_us, ROUNDS).time_us, timing_summarize(library_us, ROUNDS).time_us};
    }
    function_unload(device, &bare.function);
    return ok;
}
