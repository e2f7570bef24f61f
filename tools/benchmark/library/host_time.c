#include "tools/benchmark/library/host_time.h"

#include "base/clock.h"
#include "kernels/runtime/executable.h"
#include "tuner/measure/statistics.h"

enum {
    ROUNDS = 101,
    CALLS = 100 /* Few enough that the driver's queue never fills. */
};

typedef struct {
    const cuda_driver *cuda;
    executable *executable;
    CUfunction function;
    CUlaunchConfig config;
    argument_list arguments;
} bare_launch;

static bool load_bare(const subject *subject, const compiler *compiler, bare_launch *bare, error *err) {
    TRY(bare->executable = executable_load(subject->device, compiler, subject->plan, err));
    const loaded_launch *loaded = &executable_loaded(bare->executable)->steps[0].launch;
    bare->function = loaded->function;
    bare->config = loaded->config;
    bare->config.hStream = subject->device->stream;
    return launch_encode_arguments(bare->cuda, subject->plan, &subject->plan->steps.items[0].launch, subject->buffers,
                                   &bare->arguments, err);
}

static bool launch_bare(void *context, error *err) {
    bare_launch *bare = context;
    return CUDA(bare->cuda, err, cuLaunchKernelEx, &bare->config, bare->function, bare->arguments.addresses, NULL);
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
    executable_free(bare.executable);
    return ok;
}
